"""Mock model servers on the loopback interface, which record the requests that Hermes sends."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack

from profman.facts import TRACE_DELEGATE_PROMPT, TRACE_PROMPT, RecordedRequest
from profman.formats import urls
from profman.hermes.toolsets import DELEGATE_TOOL
from profman.simulator import (
    Request,
    Response,
    SimulatedModel,
    SimulatedOutput,
    Simulator,
    build_error_response,
)

_CONTEXT_LENGTH = 131_072


class MockServerGroup(ExitStack):
    """The mock servers of one trace, with their shared request log and scripted replies.

    The main model calls the delegate once if `has_delegate`. The first `fallback_count` models
    then fail, so that Hermes tries each fallback.
    """

    def __init__(self) -> None:
        super().__init__()
        self.recorded_requests: list[RecordedRequest] = []
        self.has_delegate = False
        self.fallback_count = 0
        self.models: list[str] = []
        self.fetch_metadata: Callable[[str, Request], Response | None] = lambda *_: None
        """Takes a mock's origin and a request that is no chat, and may return the real response."""
        self._requested_targets: list[tuple[str, str]] = []
        self._lock = threading.Lock()

    def start_recorder(self) -> str:
        """Start a recording server that stops with this group, and return its origin."""
        return self.enter_context(_RecordingServer(self)).origin

    def select_reply(self, request: RecordedRequest) -> SimulatedOutput | None:
        """Return the scripted reply to `request`, or None if the request must fail."""
        if request.trace_prompt != TRACE_PROMPT:
            return SimulatedOutput()
        has_results = any(message.get("role") == "tool" for message in request.messages)
        target = (request.url, request.model)
        with self._lock:
            if target not in self._requested_targets:
                self._requested_targets.append(target)
            is_main = target == self._requested_targets[0]
            if (
                self.has_delegate
                and is_main
                and not has_results
                and DELEGATE_TOOL in request.tool_names
            ):
                return SimulatedOutput(
                    "", tool_calls=((DELEGATE_TOOL, json.dumps({"goal": TRACE_DELEGATE_PROMPT})),)
                )
            if self._requested_targets.index(target) < self.fallback_count:
                return None
            return SimulatedOutput()


class BlockingProxy(Simulator):
    """A proxy that forwards no request."""

    def __init__(self) -> None:
        super().__init__()
        self.routes.clear()
        self.origin = urls.format_origin(self.url)


class _RecordingServer(Simulator):
    def __init__(self, group: MockServerGroup) -> None:
        super().__init__()
        self._group = group
        self.origin = urls.format_origin(self.url)

    def handle_request(self, request: Request) -> Response:
        base, is_chat, query = request.path.partition("/chat/completions")
        recorded = RecordedRequest(
            self.origin + base + query, request.headers, request.body, request.path
        )
        self._group.recorded_requests.append(recorded)
        if not is_chat and (response := self._group.fetch_metadata(self.origin, request)):
            return response
        if not is_chat and request.path.endswith("/v1/models"):
            # If no server reports a context length, Hermes guesses one from the model's name.
            listed = [
                {"id": name, "context_length": _CONTEXT_LENGTH} for name in self._group.models
            ]
            return Response({"object": "list", "data": listed})
        if not is_chat:
            return Response("Not found", 404)
        turn = self._group.select_reply(recorded)
        if turn is None:
            return build_error_response(404, "model not found")
        return self.build_chat_response(
            SimulatedModel(recorded.model, _CONTEXT_LENGTH, _CONTEXT_LENGTH), request.body, turn
        )
