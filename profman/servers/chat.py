"""Send one chat request, and accumulate the response into a `Reply`."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from profman.facts import INCOMPLETE_FINISH_REASONS, Reply, ToolCall
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats.thinking import REASONING_FIELDS, Split, split_reply
from profman.servers import responses
from profman.servers.client import (
    MAX_BODY_BYTES,
    ApiEndpoint,
    Client,
    DeadlineExceededError,
    Response,
    ResponseStream,
    create_invalid_response_error,
)

_MAX_REPLY_CHARACTERS = 4 * 1024 * 1024
_TOOL_CALL_OVERHEAD_CHARACTERS = 1000
_MAX_PARALLEL_TOOL_CALLS = 64
_MIN_CHUNKS_FOR_USAGE_RATE = 10
_MIN_STOP_CHECK_INTERVAL_SECONDS = 0.03
_STOP_CHECK_INTERVAL_FACTOR = 10
_STREAM_FIELDS = {"stream": True, "stream_options": {"include_usage": True}}


class FunctionDelta(responses.ResponseModel):
    """The name of a called function, or a fragment of its arguments."""

    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class ToolCallDelta(responses.ResponseModel):
    """A fragment of a tool call."""

    index: int | None = None
    id: str | None = None
    function: FunctionDelta | None = None


class MessageDelta(responses.ResponseModel):
    """A fragment of a streamed message, or a complete message."""

    content: str | list[dict[str, Any]] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    thinking: str | None = None
    tool_calls: list[ToolCallDelta] | None = None


class CompletionChoice(responses.ResponseModel):
    """An element of `choices`. It has `delta` if it is streamed, and `message` otherwise."""

    delta: MessageDelta | None = None
    message: MessageDelta | None = None
    finish_reason: str | None = None


class PromptTokenDetails(responses.ResponseModel):
    """The value of `usage.prompt_tokens_details`."""

    cached_tokens: int | None = None


class TokenUsage(responses.ResponseModel):
    """The token counts of a chat completion."""

    prompt_tokens_details: PromptTokenDetails | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class CompletionChunk(responses.ResponseModel):
    """One event of a streamed chat completion, or the body of one that is not streamed."""

    choices: list[CompletionChoice] | None = None
    usage: TokenUsage | None = None


@dataclass
class _PartialToolCall:
    index: int | None
    id: str | None
    name: str = ""
    argument_chunks: list[str] = field(default_factory=list)


@dataclass
class StreamAccumulator:
    """Accumulates the chunks of a chat completion. Times are `time.monotonic` values, or 0."""

    start_time: float = field(default_factory=time.monotonic)
    first_token_time: float = 0
    last_activity_time: float = 0
    """The time of the last token or of the finish reason."""
    last_token_time: float = 0
    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    reasoning_field: str = ""
    tool_calls: list[_PartialToolCall] = field(default_factory=list)
    finish_reason: str = ""
    usage: TokenUsage = field(default_factory=TokenUsage)
    character_count: int = 0

    @property
    def idle_start_time(self) -> float:
        return self.last_activity_time or self.start_time

    def add_chunk(self, chunk: CompletionChunk) -> None:
        """Add the usage and the first choice of `chunk`."""
        self.usage = chunk.usage or self.usage
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        previous_count = self.character_count
        self._add_delta(choice.delta or choice.message or MessageDelta())
        has_tokens = self.character_count > previous_count
        if has_tokens or (choice.finish_reason and not self.finish_reason):
            self.last_activity_time = time.monotonic()
            self.first_token_time = self.first_token_time or self.last_activity_time
        if has_tokens:
            self.last_token_time = self.last_activity_time
        reason = (choice.finish_reason or self.finish_reason).lower()
        self.finish_reason = "length" if reason in ("model_length", "max_tokens") else reason

    def split_text(self) -> Split:
        """Return the text received so far, separated into answer and thinking."""
        is_truncated = self.finish_reason in INCOMPLETE_FINISH_REASONS
        return split_reply("".join(self.content), "".join(self.reasoning), cut_off=is_truncated)

    def build_reply(self) -> Reply:
        # In a truncated reply, missing arguments do not mean that the call has none.
        default_arguments = "" if self.finish_reason in INCOMPLETE_FINISH_REASONS else "{}"
        tool_calls = []
        for index, call in enumerate(self.tool_calls):
            arguments = "".join(call.argument_chunks) or default_arguments
            tool_calls.append(ToolCall(call.id or f"call_{index}", call.name, arguments))
        prompt_details = self.usage.prompt_tokens_details or PromptTokenDetails()
        return Reply(
            split=self.split_text(),
            tool_calls=tuple(tool_calls),
            finish_reason=self.finish_reason,
            reasoning_field=self.reasoning_field,
            prompt_tokens=self.usage.prompt_tokens or 0,
            completion_tokens=self.usage.completion_tokens or 0,
            first_token_seconds=self.first_token_time - self.start_time,
            seconds=time.monotonic() - self.start_time,
            cached_tokens=prompt_details.cached_tokens,
            write_rate=self._compute_write_rate(),
        )

    def _add_delta(self, delta: MessageDelta) -> None:
        content = delta.content or ""
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content)
        self._append_text(self.content, content)
        # Some servers send the same text in two of the fields, so only the first is read.
        for field_name in REASONING_FIELDS:
            if reasoning := getattr(delta, field_name):
                self.reasoning_field = field_name
                self._append_text(self.reasoning, reasoning)
                break
        for call_delta in delta.tool_calls or ():
            self._add_tool_call_delta(call_delta)

    def _add_tool_call_delta(self, delta: ToolCallDelta) -> None:
        function = delta.function or FunctionDelta()
        call = self._find_continued_call(delta, function)
        if call is None:
            call = _PartialToolCall(delta.index, delta.id)
            self.tool_calls.append(call)
            self.character_count += _TOOL_CALL_OVERHEAD_CHARACTERS
        call.name = function.name or call.name
        arguments = function.arguments or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        self._append_text(call.argument_chunks, arguments)

    def _find_continued_call(
        self, delta: ToolCallDelta, function: FunctionDelta
    ) -> _PartialToolCall | None:
        """Return the tool call that `delta` continues, or None if it starts a new one."""
        if function.name and delta.index is None:
            return None
        for call in reversed(self.tool_calls[-_MAX_PARALLEL_TOOL_CALLS:]):
            if call.index == delta.index:
                has_other_id = delta.id and delta.id != call.id
                return None if has_other_id else call
        return None

    def _append_text(self, chunks: list[str], text: str) -> None:
        if text:
            chunks.append(text)
            self.character_count += len(text)

    def _compute_write_rate(self) -> float | None:
        chunk_count = len(self.content) + len(self.reasoning)
        seconds = self.last_token_time - self.first_token_time
        if chunk_count <= 1 or seconds <= 0:
            return None
        # A chunk has one token, or several on a fast server. The usage also counts hidden tokens.
        token_count = chunk_count
        reported_count = self.usage.completion_tokens or 0
        if chunk_count > _MIN_CHUNKS_FOR_USAGE_RATE and reported_count > 2 * chunk_count:
            token_count = reported_count
        return (token_count - 1) / seconds


StopCondition = Callable[[StreamAccumulator], bool]
"""Called periodically while a reply is streamed. Returns True to stop reading."""


def send_chat_request(
    client: Client,
    endpoint: ApiEndpoint,
    request: dict[str, Any],
    *,
    idle_timeout: float,
    deadline: float = float("inf"),
    should_stop: StopCondition | None = None,
) -> Reply:
    """Send `request` to `endpoint`, streamed unless its `stream` is False, and return the reply.

    `idle_timeout` limits the seconds between tokens; thinking resets it, and keep-alives do not.
    The reply is partial if `deadline` passes or `should_stop` returns True. Raises `model-silent`
    if `idle_timeout` expires, or if `deadline` passes before the first token.
    """
    body = request if request.get("stream") is False else request | _STREAM_FIELDS
    url = f"{endpoint.url}/chat/completions"
    accumulator = StreamAccumulator()

    def get_deadline() -> float:
        return min(deadline, accumulator.idle_start_time + idle_timeout)

    try:
        timeout = get_deadline() - time.monotonic()
        with client.open_stream(endpoint, url, body, timeout) as (head, stream):
            if head.status_code == 200 and "event-stream" in head.headers.get("content-type", ""):
                _read_event_stream(endpoint, stream, accumulator, get_deadline, should_stop)
            else:
                response = stream.read_response(head, get_deadline())
                _add_complete_response(endpoint, response, accumulator)
    except DeadlineExceededError:
        is_stalled = get_deadline() < deadline and not accumulator.finish_reason
        if is_stalled or not accumulator.first_token_time:
            elapsed = time.monotonic() - accumulator.idle_start_time
            raise create_error(
                FindingCode.MODEL_SILENT,
                f"Request to {endpoint.display_url} timed out: model {request['model']} "
                f"sent no token for {elapsed:.0f} s (timeout: {idle_timeout:g} s).",
                "If the model loads slowly, raise --timeout, or --wait for one check.",
            ) from None
    return accumulator.build_reply()


def _add_complete_response(
    endpoint: ApiEndpoint, response: Response, accumulator: StreamAccumulator
) -> None:
    accumulator.add_chunk(responses.require_response(CompletionChunk, endpoint, response))
    if not accumulator.first_token_time:
        raise create_invalid_response_error(endpoint, "returned a chat response without a message")
    accumulator.finish_reason = accumulator.finish_reason or "stop"


def _read_event_stream(
    endpoint: ApiEndpoint,
    stream: ResponseStream,
    accumulator: StreamAccumulator,
    get_deadline: Callable[[], float],
    should_stop: StopCondition | None,
) -> None:
    """Add the server-sent events of `stream` to `accumulator` until it ends or `should_stop`."""
    buffer = bytearray()
    next_check_time = 0.0
    while True:
        try:
            data = stream.read_chunk(get_deadline())
        except ProfmanError:
            if accumulator.finish_reason:
                return
            raise
        is_done = _parse_stream_data(endpoint, data, buffer, accumulator)
        if is_done:
            break
        if not (should_stop and accumulator.first_token_time):
            continue
        now = time.monotonic()
        if now >= next_check_time:
            if should_stop(accumulator):
                return
            # Each check splits the complete text, so the interval grows with its duration.
            interval = _STOP_CHECK_INTERVAL_FACTOR * (time.monotonic() - now)
            next_check_time = now + max(_MIN_STOP_CHECK_INTERVAL_SECONDS, interval)
    accumulator.finish_reason = accumulator.finish_reason or "stop"


def _parse_stream_data(
    endpoint: ApiEndpoint, data: bytes | None, buffer: bytearray, accumulator: StreamAccumulator
) -> bool:
    """Append `data` to `buffer`, move its complete lines to `accumulator`, and return True if done.

    `data` is None at the end of the body. Raises `server-invalid` for a truncated or oversized one.
    """
    is_closed = data is None
    if data is None:
        data = b"\n"
    buffer += data
    is_done = False
    if b"\n" in data:
        *lines, remainder = buffer.split(b"\n")
        buffer[:] = remainder
        is_done = any(_parse_event_line(endpoint, bytes(line), accumulator) for line in lines)
    if len(buffer) > MAX_BODY_BYTES or accumulator.character_count > _MAX_REPLY_CHARACTERS:
        raise create_invalid_response_error(endpoint, "sent a reply that exceeds the size limit")
    if is_closed and not is_done and not accumulator.finish_reason:
        raise create_invalid_response_error(endpoint, "closed the stream before the reply ended")
    return is_done or is_closed


def _parse_event_line(endpoint: ApiEndpoint, line: bytes, accumulator: StreamAccumulator) -> bool:
    """Add the event in `line` to `accumulator`. Return True if it is the `[DONE]` marker."""
    field_name, _, payload = line.decode(errors="replace").partition(":")
    if field_name not in ("data", "error") or not payload.strip():
        return False
    if payload.strip() == "[DONE]":
        return True
    try:
        data = json.loads(payload)
    except ValueError, RecursionError:
        raise create_invalid_response_error(endpoint, "sent a stream that is not JSON") from None
    if field_name == "error":
        data = {"error": data}
    event = Response(200, payload, data)
    accumulator.add_chunk(responses.require_response(CompletionChunk, endpoint, event))
    return False
