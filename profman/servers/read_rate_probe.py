"""Measure how fast a model reads a prompt, from the difference between two requests.

The requests differ only in the length of the random text that ends the user message. The prompt
cache and the chat template therefore affect both equally, and their cost cancels out, as does the
latency of a request. The number of cached tokens need not be known.
"""

import random
import string
from typing import NamedTuple

from profman.servers.probe_session import PROBE_PROMPT, ProbeSession

_REFERENCE_FILLER_TOKENS = 2
"""Enough to miss the prompt cache at the same position as a longer filler."""
_MIN_FILLER_TOKENS = 32
_MAX_FILLER_TOKENS = 1500
_MIN_GROWTH_FACTOR = 4
_ASSUMED_CONTEXT_LENGTH = 2048
_TARGET_SAMPLE_SECONDS = 1.5
_MIN_DIFFERENCE_SECONDS = _TARGET_SAMPLE_SECONDS / 2
_MIN_DIFFERENCE_RATIO = 0.1
"""A difference below this share of a request's duration is indistinguishable from jitter."""
_MIN_DURATION_SECONDS = 0.001


class ReadRate(NamedTuple):
    """The result of `probe_read_rate`. `sample_tokens` is the length of its longest prompt."""

    tokens_per_second: float
    sample_tokens: int


class _Sample(NamedTuple):
    filler_tokens: int
    prompt_tokens: int
    cached_tokens: int
    seconds: float


def probe_read_rate(session: ProbeSession, context_length: int | None) -> ReadRate:
    """Return the read rate of the session's model. The filler is at most half of `context_length`."""
    session.registry.report_progress(f"Measuring the speed of {session.route.model}")
    max_filler_tokens = min(_MAX_FILLER_TOKENS, (context_length or _ASSUMED_CONTEXT_LENGTH) // 2)
    # This request caches the common prefix, and waits for any cancelled generation to end.
    session.measure_prompt({})
    reference = _measure_sample(session, _REFERENCE_FILLER_TOKENS)
    sample = reference
    while sample.filler_tokens < max_filler_tokens:
        filler_tokens = min(_select_next_filler_tokens(sample), max_filler_tokens)
        sample = _measure_sample(session, filler_tokens)
        if sample.seconds - reference.seconds >= _MIN_DIFFERENCE_SECONDS:
            break
    return ReadRate(_compute_read_rate(reference, sample), sample.prompt_tokens)


def _measure_sample(session: ProbeSession, filler_tokens: int) -> _Sample:
    # Every common tokenizer encodes a space and a letter as one token.
    letters = random.choices(string.ascii_letters, k=filler_tokens)
    message = {"role": "user", "content": " ".join([PROBE_PROMPT, *letters])}
    reply = session.measure_prompt({"messages": [message]})
    return _Sample(
        filler_tokens=filler_tokens,
        prompt_tokens=reply.prompt_tokens,
        cached_tokens=reply.cached_tokens or 0,
        seconds=max(reply.first_token_seconds, _MIN_DURATION_SECONDS),
    )


def _select_next_filler_tokens(previous: _Sample) -> int:
    """Return a filler length that is larger than that of `previous`, and quick to read."""
    rate_lower_bound = previous.filler_tokens / previous.seconds
    return max(
        round(rate_lower_bound * _TARGET_SAMPLE_SECONDS),
        previous.filler_tokens * _MIN_GROWTH_FACTOR,
        _MIN_FILLER_TOKENS,
    )


def _compute_read_rate(reference: _Sample, sample: _Sample) -> float:
    """Return the additional tokens that `sample` read per additional second.

    If it took hardly longer than `reference`, its whole duration is used, for a lower bound.
    """
    token_count = sample.prompt_tokens - reference.prompt_tokens
    token_count -= sample.cached_tokens - reference.cached_tokens
    if token_count <= 0:
        token_count = sample.filler_tokens
    seconds = sample.seconds - reference.seconds
    if seconds < sample.seconds * _MIN_DIFFERENCE_RATIO:
        seconds = sample.seconds
    return token_count / seconds
