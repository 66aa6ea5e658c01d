"""A simulated Ollama on loopback, for the demo, Hermes traces and the tests.

It follows responses recorded from Ollama 0.24, including the default context length of 4096.
"""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]
DEFAULT_CONTEXT_LENGTH = 4096
_CHARACTERS_PER_TOKEN = 4
_SHUTDOWN_POLL_SECONDS = 0.01


@dataclass
class Request:
    """An HTTP request that the simulator received. Header names are lowercase."""

    method: str
    path: str
    headers: dict[str, str]
    body: Json


@dataclass
class Response:
    """The HTTP response that a handler returns."""

    body: Any
    """JSON data, text, or an iterator of bytes to stream."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class SimulatedOutput:
    """The output of a simulated model for one chat request."""

    content: str = "PONG"
    reasoning: str = ""
    tool_calls: tuple[tuple[str, str], ...] = ()
    finish_reason: str = "stop"
    completion_tokens: int = 8


@dataclass
class SimulatedModel:
    """A model of the simulator. `script`, if set, maps a request body to the output."""

    name: str
    max_context_length: int = 131_072
    num_ctx: int | None = None
    capabilities: tuple[str, ...] = ("completion", "tools", "thinking")
    renders_tools: bool = True
    weights: str = ""
    parameters: dict[str, float] = field(default_factory=dict)
    script: Callable[[Json], SimulatedOutput] | None = None

    @property
    def served_context_length(self) -> int:
        return min(self.num_ctx or DEFAULT_CONTEXT_LENGTH, self.max_context_length)


Handler = Callable[[Request], Response]


class Simulator:
    """A fake Ollama server that runs while it is used as a context manager.

    `routes` maps paths to handlers, and may be edited to simulate other servers and errors.
    """

    def __init__(self, *models: SimulatedModel, key: str = "") -> None:
        self.models = {
            _normalize_model_name(model.name): replace(model, weights=model.weights or model.name)
            for model in models
        }
        self.key = key
        self.reasoning_field = "reasoning"
        self.loaded: dict[str, SimulatedModel] = {}
        self.requests: list[Request] = []
        self.routes: dict[str, Handler] = {
            "/v1/models": self._handle_model_list,
            "/v1/chat/completions": self.handle_chat,
            "/api/version": lambda _: Response({"version": "0.24.0"}),
            "/api/tags": lambda _: Response({"models": [{"name": name} for name in self.models]}),
            "/api/ps": self._handle_ps,
            "/api/show": self._handle_show,
            "/api/chat": self._handle_native_chat,
            "/api/create": self._handle_create,
            "/api/delete": self._handle_delete,
            "/api/generate": self._handle_generate,
        }
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _create_handler_class(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(
            target=self._server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True
        ).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def handle_request(self, request: Request) -> Response:
        """Record `request`, check its API key, and dispatch it to the handler for its path."""
        self.requests.append(request)
        if self.key and request.headers.get("authorization") != f"Bearer {self.key}":
            return build_error_response(401, "Invalid API Key")
        handler = self.routes.get(request.path.partition("?")[0])
        return handler(request) if handler else Response("404 page not found", 404)

    def handle_chat(self, request: Request) -> Response:
        """Handle a chat completion request, and mark its model as loaded."""
        body = request.body
        model = self.models.get(_normalize_model_name(body.get("model", "")))
        if model is None:
            return build_error_response(404, f"model '{body.get('model')}' not found")
        if error_message := self.find_request_error(model, body):
            return build_error_response(400, error_message)
        self.loaded[model.weights] = model
        if body.get("_debug_render_only"):
            return Response({"_debug_info": {"rendered_template": _render_prompt(model, body)}})
        if model.script:
            turn = model.script(body)
        elif "thinking" in model.capabilities and body.get("reasoning_effort") != "none":
            turn = SimulatedOutput(reasoning="A short reply will do.")
        else:
            turn = SimulatedOutput()
        return self.build_chat_response(model, body, turn)

    def build_chat_response(
        self, model: SimulatedModel, body: Json, turn: SimulatedOutput
    ) -> Response:
        """Return the response that carries `turn`, truncated and streamed as `body` requests."""
        max_tokens = body.get("max_tokens") or 0
        if 0 < max_tokens < turn.completion_tokens:
            content = "" if turn.reasoning else turn.content[:max_tokens]
            turn = SimulatedOutput(content, turn.reasoning, (), "length", max_tokens)
        prompt_tokens = min(_estimate_prompt_tokens(model, body), model.served_context_length)
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": turn.completion_tokens}
        calls = [
            {
                "index": index,
                "id": f"call_{len(self.requests)}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": arguments},
            }
            for index, (name, arguments) in enumerate(turn.tool_calls)
        ]
        finish = "tool_calls" if calls else turn.finish_reason
        parts = {self.reasoning_field: turn.reasoning, "content": turn.content, "tool_calls": calls}
        if not body.get("stream"):
            message = {"role": "assistant", "content": ""}
            message_fields = {name: value for name, value in parts.items() if value}
            choice = {"index": 0, "message": message | message_fields, "finish_reason": finish}
            return Response({"model": body["model"], "choices": [choice], "usage": usage})
        deltas = [
            {name: chunk} for name, value in parts.items() for chunk in _split_into_chunks(value)
        ]
        events: list[Json] = [
            {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]} for delta in deltas
        ]
        events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        return build_stream_response([*events, {"choices": [], "usage": usage}, "[DONE]"])

    def find_request_error(self, model: SimulatedModel, body: Json) -> str:
        """Return Ollama's error message if `model` rejects `body`, or an empty string."""
        effort = body.get("reasoning_effort", "none")
        if effort not in ("none", "low", "medium", "high", "max"):
            return f"invalid reasoning value: '{effort}'"
        if "completion" not in model.capabilities:
            return f'"{model.name}" does not support chat'
        if body.get("tools") and "tools" not in model.capabilities:
            return f'"{model.name}" does not support tools'
        if effort != "none" and "thinking" not in model.capabilities:
            return f'"{model.name}" does not support thinking'
        return ""

    def _handle_show(self, request: Request) -> Response:
        name = request.body.get("model") or request.body.get("name", "")
        if (model := self.models.get(_normalize_model_name(name))) is None:
            return Response({"error": f"model '{name}' not found"}, 404)
        parameters = dict(model.parameters)
        if model.num_ctx:
            parameters["num_ctx"] = model.num_ctx
        return Response(
            {
                "modelfile": f"FROM /models/{model.weights}\n",
                "parameters": "\n".join(f"{name} {value}" for name, value in parameters.items()),
                "model_info": {
                    "general.architecture": "sim",
                    "sim.context_length": model.max_context_length,
                },
                "capabilities": model.capabilities,
            }
        )

    def _handle_ps(self, _: Request) -> Response:
        rows = [
            {
                "name": _normalize_model_name(model.name),
                "context_length": model.served_context_length,
            }
            for model in self.loaded.values()
        ]
        return Response({"models": rows})

    def _handle_create(self, request: Request) -> Response:
        name = request.body["model"]
        base = self.models[_normalize_model_name(request.body["from"])]
        parameters = base.parameters | request.body["parameters"]
        context_length = int(parameters.pop("num_ctx"))
        self.models[_normalize_model_name(name)] = replace(
            base, name=name, num_ctx=context_length, parameters=parameters
        )
        return Response({"status": "success"})

    def _handle_model_list(self, _: Request) -> Response:
        return Response({"data": [{"id": name, "owned_by": "library"} for name in self.models]})

    def _handle_delete(self, request: Request) -> Response:
        model = self.models.pop(_normalize_model_name(request.body["model"]), None)
        return Response({}, 200 if model else 404)

    def _handle_generate(self, request: Request) -> Response:
        """Unload the model if `keep_alive` is 0. profman sends no prompt to `/api/generate`."""
        model = self.models.get(_normalize_model_name(request.body["model"]))
        if model and request.body.get("keep_alive") == 0:
            self.loaded.pop(model.weights, None)
        return Response({"done": True})

    def _handle_native_chat(self, request: Request) -> Response:
        model = self.models[_normalize_model_name(request.body["model"])]
        if _estimate_prompt_tokens(model, request.body) > model.served_context_length:
            return Response({"error": "the input length exceeds the context length"}, 400)
        return Response({"done": True})


def build_error_response(status: int, message: str) -> Response:
    """Return an error response in the format of OpenAI's API."""
    return Response({"error": {"message": message, "type": "api_error"}}, status)


def build_stream_response(events: Iterable[Any]) -> Response:
    """Return a response that lazily sends `events`, strings or JSON data, as server-sent events."""
    return Response(map(_encode_event, events), headers={"Content-Type": "text/event-stream"})


def _encode_event(event: Any) -> bytes:
    payload = event if isinstance(event, str) else json.dumps(event)
    return f"data: {payload}\n\n".encode()


def _split_into_chunks(value: Any) -> list[Any]:
    if isinstance(value, str):
        return re.findall(r"(?s).{1,5}", value)
    return [value] if value else []


def _normalize_model_name(name: str) -> str:
    return name.lower() if ":" in name else f"{name.lower()}:latest"


def _render_prompt(model: SimulatedModel, body: Json) -> str:
    tools = model.renders_tools and body.get("tools")
    return json.dumps([body.get("messages"), tools])


def _estimate_prompt_tokens(model: SimulatedModel, body: Json) -> int:
    return len(_render_prompt(model, body)) // _CHARACTERS_PER_TOKEN


def _create_handler_class(simulator: Simulator) -> type[BaseHTTPRequestHandler]:
    class RequestHandler(BaseHTTPRequestHandler):
        def send_simulated_response(self) -> None:
            raw_body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.command, self.path, headers, json.loads(raw_body or "{}"))
            response = simulator.handle_request(request)
            body = response.body
            content_type = "text/plain" if isinstance(body, str) else "application/json"
            if not isinstance(body, Iterator):
                body = iter([(body if isinstance(body, str) else json.dumps(body)).encode()])
            with suppress(ConnectionError):
                self.send_response(response.status)
                for name, value in ({"Content-Type": content_type} | response.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in body:
                    self.wfile.write(chunk)

        do_GET = do_POST = do_DELETE = send_simulated_response

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return RequestHandler
