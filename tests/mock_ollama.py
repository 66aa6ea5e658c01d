"""A mock of Ollama 0.30 to 0.41, written from its source."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from profman.simulator import Response, SimulatedModel, SimulatedOutput, Simulator

LEGACY_EFFORT_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max", "ultra")
_GO_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MAX_GO_DURATION_SECONDS = 2**63 / 1e9


@dataclass
class OllamaModel(SimulatedModel):
    """A simulated model with the metadata that Ollama's `/api/show` and `/api/ps` report."""

    thinking_values: list | None = None
    thinking_default: object = True
    architecture: str = "sim"
    renderer: str = ""
    stop: str = ""
    is_mlx: bool = False
    show_fields: dict = field(default_factory=dict)
    ps_fields: dict = field(default_factory=dict)


class MockOllama(Simulator):
    """A mock Ollama that keeps at most `max_loaded` models loaded."""

    def __init__(self, *models, version="0.41.0-rc0", context_variable=None, max_loaded=9):
        super().__init__(*models)
        self.context_variable = context_variable
        self.max_loaded = max_loaded
        self.obeys_keep_alive = tuple(map(int, re.findall(r"\d+", version)[:2])) >= (0, 35)
        self.default_keep_alive = 300
        """`OLLAMA_KEEP_ALIVE`, in seconds."""
        self.keep_alive_by_weights = {}
        self.routes["/api/version"] = lambda _: Response({"version": version})

    def get_model(self, name):
        return self.models.get(name if ":" in name else f"{name}:latest")

    def resolve_thinking(self, body):
        """Return the thinking mode for a request: a boolean or the name of a level."""
        model = self.get_model(body["model"])
        values = model.thinking_values or [False, True]
        effort = body.get("reasoning_effort")
        if effort == "none":
            return False if False in values else values[0]
        return effort if effort in values else model.thinking_default

    def find_request_error(self, model, body):
        if body.get("reasoning_effort") in LEGACY_EFFORT_LEVELS:
            body = body | {"reasoning_effort": "high"}
        return super().find_request_error(model, body)

    def build_chat_response(self, model, body, turn):
        if self.obeys_keep_alive and "keep_alive" in body:
            self.keep_alive_by_weights[model.weights] = _parse_keep_alive(body["keep_alive"])
        while len(self.loaded) > self.max_loaded:
            del self.loaded[next(key for key in self.loaded if key != model.weights)]
        if "thinking" in model.capabilities and self.resolve_thinking(body):
            turn = SimulatedOutput(reasoning="A short reply will do.")
        if model.show_fields.get("template_source") == "gguf_chat_template":
            messages = [{**message, "reasoning": ""} for message in body["messages"]]
            body = body | {"messages": messages}
        return super().build_chat_response(model, body, turn)

    def _handle_show(self, request):
        response = super()._handle_show(request)
        if response.status != 200:
            return response
        model = self.get_model(request.body["model"])
        shown = response.body
        shown["model_info"] = {
            "general.architecture": model.architecture,
            f"{model.architecture}.context_length": model.max_context_length,
        }
        shown["parameters"] = re.sub(
            r"\d{7,}", lambda number: f"{int(number[0]):e}", shown["parameters"]
        )
        if model.stop:
            shown["parameters"] += f'\nstop "{model.stop}"'
        if model.renderer:
            shown["modelfile"] += f"RENDERER {model.renderer}\nPARSER {model.renderer}\n"
        if model.thinking_values:
            shown["thinking"] = {"values": model.thinking_values, "default": model.thinking_default}
        if model.is_mlx:
            shown["details"] = {"format": "safetensors"}
        elif self.context_variable:
            shown["serving_context_length"] = self._get_context_length(model)
        return Response(shown | model.show_fields)

    def _get_context_length(self, model):
        return min(model.num_ctx or self.context_variable or 4096, model.max_context_length)

    def _format_expiry(self, model):
        seconds = self.keep_alive_by_weights.get(model.weights, self.default_keep_alive)
        delay = timedelta(seconds=min(seconds, _MAX_GO_DURATION_SECONDS))
        return (datetime.now(UTC) + delay).isoformat()

    def _handle_ps(self, _):
        rows = [
            {"name": model.name, "context_length": self._get_context_length(model)}
            | {"expires_at": self._format_expiry(model)}
            | model.ps_fields
            for model in self.loaded.values()
        ]
        return Response({"models": rows})

    def _handle_create(self, request):
        response = super()._handle_create(request)
        model = self.get_model(request.body["model"])
        if not model.renderer and model.architecture in ("gemma4", "laguna", "nemotron_h_moe"):
            stop = "<turn|>" if model.architecture == "gemma4" else model.stop
            filled_in = replace(model, renderer=model.architecture, stop=stop)
            self.models[f"{model.name}:latest"] = filled_in
        return response


def _parse_keep_alive(value):
    """Return the seconds in `value`, a number or a Go duration. A negative number is infinite."""
    if not isinstance(value, str):
        return math.inf if value < 0 else value
    assert re.fullmatch(r"(\d+[hms])+", value)
    terms = re.findall(r"(\d+)([hms])", value)
    return sum(int(count) * _GO_UNIT_SECONDS[unit] for count, unit in terms)
