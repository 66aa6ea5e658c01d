"""A mock of llama-server, build 9222 or current, written from its source."""

from dataclasses import dataclass

from profman.simulator import Response, SimulatedOutput, build_error_response
from tests.fake_servers import FakeOpenAiServer

EFFORT_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")


@dataclass
class Template:
    """A chat template. With `error`, it raises for any effort outside `levels`."""

    levels: tuple = ()
    error: str = ""
    variable: str = "reasoning_effort"
    has_switch: bool = True
    fallback: str = ""

    @property
    def text(self):
        text = "<think>"
        if self.levels:
            text += (
                f"{{% if {self.variable} in {list(self.levels)} %}}{{% else '{self.fallback}' %}}"
            )
        if self.has_switch:
            text += "{% if enable_thinking %}"
        return text


class MockLlamaCpp(FakeOpenAiServer):
    """A mock llama-server.

    `api` is "b9222", "forwarding" (efforts reach the template) or "current" (levels are listed).
    """

    def __init__(self, template=None, api="current"):
        super().__init__(listed={"owned_by": "llamacpp"})
        self.template = template or Template()
        self.api = api
        self.context_length = 65536
        self.routes |= {"/props": self.get_props, "/apply-template": self.apply_template}

    def get_props(self, _):
        caps = {"supports_tools": True}
        levels = self.template.levels if self.template.variable == "reasoning_effort" else ()
        if self.api != "b9222":
            caps["supports_reasoning_effort"] = bool(levels)
        if self.api == "current":
            caps["reasoning_effort_levels"] = levels
            rejected = [level for level in EFFORT_LEVELS if levels and level not in levels]
            caps["reasoning_effort_rejected"] = rejected if self.template.error else []
        return Response(
            {
                "default_generation_settings": {"n_ctx": self.context_length},
                "chat_template": self.template.text,
                "chat_template_caps": caps,
            }
        )

    def get_template_arguments(self, body):
        arguments = dict(body.get("chat_template_kwargs", {}))
        effort = body.get("reasoning_effort") if self.api != "b9222" else None
        if effort == "none":
            arguments["enable_thinking"] = False
            arguments.pop("reasoning_effort", None)
        elif effort:
            arguments["reasoning_effort"] = effort
        return arguments

    def resolve_thinking(self, body):
        """Return the thinking mode for a request: a boolean or the name of a level."""
        arguments = self.get_template_arguments(body)
        if self.template.has_switch and arguments.get("enable_thinking") is False:
            return False
        effort = arguments.get(self.template.variable)
        return effort if effort in self.template.levels else self.template.fallback or True

    def apply_template(self, request):
        effort = self.get_template_arguments(request.body).get(self.template.variable)
        if not self.template.error or effort in (None, *self.template.levels):
            return Response({"prompt": ""})
        if self.api == "current" and request.body.get("reasoning_effort") == effort:
            levels = ", ".join(self.template.levels)
            return build_error_response(
                400, f'reasoning_effort "{effort}" is refused, supported levels: {levels}'
            )
        traceback = "While executing CallExpression at line 9 in source:\n" + "-" * 300
        error = self.template.error.format(effort)
        return build_error_response(500, f"{traceback}\nError: Jinja Exception: {error}")

    def handle_chat(self, request):
        rendered = self.apply_template(request)
        if rendered.status != 200:
            return rendered
        turn = SimulatedOutput(reasoning="Briefly." if self.resolve_thinking(request.body) else "")
        return self.build_chat_response(self.models["m:latest"], request.body, turn)


class MockRouter(MockLlamaCpp):
    """A llama.cpp router whose preset requests 65,536 tokens but serves `served_context_length`."""

    def __init__(self, served_context_length, max_context_length=131072, name="m", template=None):
        super().__init__(template)
        self.context_length = served_context_length
        self.max_context_length = max_context_length
        self.name = name
        self.is_loaded = False
        self.routes["/v1/models"] = self.list_models

    def list_models(self, _):
        entry = {"id": self.name, "owned_by": "llamacpp"}
        entry["status"] = {"args": ["--ctx-size", "65536", "--parallel", "1"]}
        if self.is_loaded:
            entry["meta"] = {"n_ctx": self.context_length, "n_ctx_train": self.max_context_length}
        return Response({"data": [entry]})

    def get_props(self, request):
        if "?model=" not in request.path:
            return Response({"role": "router"})
        return (
            super().get_props(request)
            if self.is_loaded
            else build_error_response(400, "model is not loaded")
        )

    def handle_chat(self, request):
        if "mmproj" in self.name:
            return build_error_response(500, f"model name={self.name} failed to load")
        self.is_loaded = True
        return super().handle_chat(request)
