"""Probe whether a model returns an answer, without waiting for long reasoning to end."""

import re
import time
from dataclasses import replace

from profman.facts import Reply
from profman.servers.chat import StopCondition, StreamAccumulator
from profman.servers.probe_session import PROBE_PROMPT, ProbeSession

_LOOKAHEAD_CHUNK_COUNT = 24
_LOOKAHEAD_TIMEOUT_SECONDS = 30
_REASONING_PREFIX = re.compile(
    r"\W*(ok(ay)?|alright|hmm+|so|first|let|we|i need|(the )?user|thinking)\b", re.IGNORECASE
)
_LONG_REASONING_SECONDS = 0.8
_LONG_REASONING_CHUNK_COUNT = 5
_SUFFICIENT_MAX_TOKENS = 1024
# Many models then emit an empty thinking block, so the server's reasoning parser is still tested.
_NO_THINK_REQUEST = {"messages": [{"role": "user", "content": f"{PROBE_PROMPT} /no_think"}]}


def probe_answer(session: ProbeSession, *, disable_thinking: bool = False) -> tuple[Reply, bool]:
    """Return the model's reply, and whether it was requested with `/no_think`.

    `/no_think` is used at once if `disable_thinking` is set, and otherwise after long reasoning.
    """
    session.registry.report_progress(f"Waiting for {session.route.model} to answer")
    # With a small max_tokens, the probe must show whether the reasoning fits in it.
    max_tokens = session.route.max_tokens or _SUFFICIENT_MAX_TOKENS
    if max_tokens < _SUFFICIENT_MAX_TOKENS:
        return session.send_request({}, _create_answer_condition()), False
    if disable_thinking:
        return session.send_request(_NO_THINK_REQUEST, _create_answer_condition()), True
    has_answer = _create_answer_condition()
    first = session.send_request(
        {}, lambda accumulator: has_answer(accumulator) or _is_long_reasoning(accumulator)
    )
    if first.has_output or first.finish_reason or first.seconds >= session.timeout:
        return first, False
    second = session.send_request(_NO_THINK_REQUEST, _create_answer_condition())
    return _merge_replies(first, second), True


def _merge_replies(first: Reply, second: Reply) -> Reply:
    """Return `second` with the write rate of `first`, and its thinking if `second` has none."""
    split = second.split
    if not split.source:
        split = replace(first.split, answer=second.split.answer)
    reasoning_field = first.reasoning_field or second.reasoning_field
    return second._replace(
        split=split, reasoning_field=reasoning_field, write_rate=first.write_rate
    )


def _is_long_reasoning(accumulator: StreamAccumulator) -> bool:
    chunk_count = len(accumulator.reasoning) + len(accumulator.content)
    elapsed = accumulator.last_activity_time - accumulator.first_token_time
    if chunk_count < _LONG_REASONING_CHUNK_COUNT or elapsed < _LONG_REASONING_SECONDS:
        return False
    return not accumulator.split_text().answer


def _create_answer_condition() -> StopCondition:
    """Return a stop condition that is true once a stream contains an answer or a tool call.

    If no thinking preceded the answer, more chunks are read in case a closing tag follows.
    """
    answer_start: tuple[float, int] | None = None

    def has_answer(accumulator: StreamAccumulator) -> bool:
        nonlocal answer_start
        split = accumulator.split_text()
        if accumulator.tool_calls or (split.answer and split.source):
            return True
        if not split.answer:
            answer_start = None
            return False
        now = time.monotonic()
        chunk_count = len(accumulator.content)
        if answer_start is None:
            answer_start = now, chunk_count
        start_time, start_chunk_count = answer_start
        # The chat template may have opened a thinking block.
        if _REASONING_PREFIX.match(split.answer) and now - start_time <= _LOOKAHEAD_TIMEOUT_SECONDS:
            return False
        # Counting chunks makes the result independent of the server's speed.
        return chunk_count - start_chunk_count > _LOOKAHEAD_CHUNK_COUNT

    return has_answer
