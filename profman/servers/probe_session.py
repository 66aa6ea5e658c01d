"""Send probe requests to one route, with the request fields that its runtime would send."""

import time
from typing import Any

from profman.facts import Reply
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError
from profman.hermes import keep_alive
from profman.hermes.route import Route
from profman.servers.chat import StopCondition
lazy from profman.servers.registry import ServerRegistry

PROBE_PROMPT = "Reply with the single word PONG"
PROBE_MESSAGES = [{"role": "user", "content": PROBE_PROMPT}]
_EFFORT_FIELD = "reasoning_effort"
_EFFORT_ERROR_CODES = (FindingCode.EFFORT_REJECTED, FindingCode.REQUEST_REJECTED)


def build_probe_request_fields(registry: ServerRegistry, route: Route) -> dict[str, Any]:
    """Return the request fields of `route`, with those that Hermes adds for its kind of server."""
    if route.standalone or not route.supports_extra_body or not route.runs_agent:
        return dict(route.body)
    model = registry.get_model(route)
    fields = registry.get_server(route).get_hermes_fields(route, model) | route.body
    # Hermes omits its default effort where Ollama reports that the model does not think.
    if model.efforts == ("none",) and not route.is_explicit(_EFFORT_FIELD):
        fields.pop(_EFFORT_FIELD, None)
    return fields


class ProbeSession:
    """The server, model, request fields and timeout that the probes of one route share."""

    def __init__(self, registry: ServerRegistry, route: Route) -> None:
        self.registry = registry
        self.route = route
        self.server = registry.get_server(route)
        self.model = registry.get_model(route)
        self.keep_alive_fields = keep_alive.get_fields(route)
        self.fields = {
            name: value
            for name, value in build_probe_request_fields(registry, route).items()
            if name not in self.keep_alive_fields
        }
        """The request fields that may affect a reply, which excludes `keep_alive_fields`."""
        self.timeout = registry.get_probe_timeout(route)
        self.default_effort_error = ""
        """The server's error, if it rejected Hermes's default effort and nothing else."""

    def send_request(
        self, request: dict[str, Any], should_stop: StopCondition | None = None
    ) -> Reply:
        """Send `request` with the route's fields, and return the reply.

        If the server rejects only Hermes's default effort, this and later requests omit it.
        """
        try:
            return self._send_single_request(request, should_stop)
        except ProfmanError as failure:
            is_default = _EFFORT_FIELD in self.fields and not self.route.is_explicit(_EFFORT_FIELD)
            if not is_default or failure.code not in _EFFORT_ERROR_CODES:
                raise
            reply = self._retry_without_effort(request, should_stop)
            self.default_effort_error = str(failure)
            return reply

    def measure_prompt(self, request: dict[str, Any]) -> Reply:
        """Send `request` with `max_tokens` 1, to get the token count and duration of its prompt."""
        request = {**request, "max_tokens": 1}
        # Some servers report usage only in a response that is not streamed.
        if not self.registry.load_model(self.route).reply.prompt_tokens:
            request["stream"] = False
        return self.send_request(request)

    def _retry_without_effort(
        self, request: dict[str, Any], should_stop: StopCondition | None
    ) -> Reply:
        """Remove the effort from `fields` and send `request`. Restore it if that fails too."""
        original_fields = self.fields
        self.fields = dict(original_fields)
        del self.fields[_EFFORT_FIELD]
        try:
            return self._send_single_request(request, should_stop)
        except ProfmanError:
            self.fields = original_fields
            raise

    def _send_single_request(
        self, request: dict[str, Any], should_stop: StopCondition | None
    ) -> Reply:
        fields = self.fields | self.keep_alive_fields | self.server.probe_fields
        body = {**fields, "messages": PROBE_MESSAGES, **request}
        deadline = time.monotonic() + self.timeout
        return self.registry.send_chat(
            self.route, body, idle_timeout=self.timeout, deadline=deadline, should_stop=should_stop
        )
