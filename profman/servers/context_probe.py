"""Probe a context length that the server does not report, and its limit on `max_tokens`."""

from profman.facts import Observation
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError
from profman.hermes.prompt import DEFAULT_PROMPT_TOKENS
from profman.servers.probe_session import ProbeSession
from profman.servers.server import build_long_conversation

_MIN_PROMPT_TOKENS = 4300
"""Slightly more than 4096, the most common default context length."""
_LARGER_PROMPT_TOKENS = (8400, 16_600, 33_000, 63_000)
"""Each slightly exceeds a common context length. The last is just below Hermes's minimum."""
_MAX_PROMPT_SECONDS = 10


def probe_context_length(session: ProbeSession, observation: Observation) -> None:
    """Record in `observation` the served context length, or whether a long prompt is truncated.

    Does nothing if the context length is known or unlimited, or if the route requires none.
    """
    if observation.served_context_length or session.model.traits.has_unlimited_context:
        return
    required_length = session.route.required_context_length
    if not required_length:
        return
    session.registry.report_progress(f"Measuring the context length of {session.route.model}")
    observation.served_context_length = session.server.measure_context_length(
        session.model, required_length, session.timeout
    )
    if observation.served_context_length or not observation.rates:
        return
    token_count = _select_prompt_tokens(required_length, observation.rates.read, session.timeout)
    if token_count is not None:
        _probe_long_prompt(session, observation, token_count)


def probe_max_tokens(session: ProbeSession, observation: Observation) -> None:
    """Record in `observation` whether the server accepts its context length as `max_tokens`.

    Some versions of a server clamp `max_tokens` to the remaining context, and others reject it.
    """
    context_length = observation.served_context_length or 0
    required_length = (session.route.max_tokens or 0) + DEFAULT_PROMPT_TOKENS
    if session.model.traits.rejects_large_max_tokens and 0 < context_length <= required_length:
        try:
            session.send_request({"max_tokens": context_length}, lambda accumulator: True)
        except ProfmanError:
            return
        observation.accepts_context_length_as_max_tokens = True


def _select_prompt_tokens(required_length: int, read_rate: float, timeout: float) -> int | None:
    """Return the size of the test prompt, or None if the smallest takes over half of `timeout`.

    A server keeps processing the prompt of a cancelled request, so a slow one is never sent.
    """
    token_count = min(_MIN_PROMPT_TOKENS, required_length * 9 // 10)
    if 2 * token_count / read_rate > timeout:
        return None
    for candidate in _LARGER_PROMPT_TOKENS:
        if candidate < required_length and candidate / read_rate < _MAX_PROMPT_SECONDS:
            token_count = max(token_count, candidate)
    return token_count


def _probe_long_prompt(session: ProbeSession, observation: Observation, token_count: int) -> None:
    try:
        reply = session.measure_prompt({"messages": build_long_conversation(token_count)})
    except ProfmanError as failure:
        if failure.code == FindingCode.WINDOW_FULL:
            observation.truncated_prompt_tokens = token_count
        return
    if reply.prompt_tokens >= token_count:
        observation.accepted_prompt_tokens = token_count
    elif reply.prompt_tokens:
        observation.truncated_prompt_tokens = token_count
