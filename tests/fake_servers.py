"""Fake model servers, based on recordings (llama.cpp) or on each server's docs and source."""

import httpx

from profman.simulator import Response, SimulatedModel, Simulator, build_error_response
from tests.support import create_replay_handler

_PROMPT_TOKENS = 20


class FakeOpenAiServer(Simulator):
    """A plain OpenAI-compatible server with one model, `m`, and no Ollama API."""

    def __init__(self, *models, listed=None, routes=None, get_error=lambda body: "", **options):
        super().__init__(*(models or [SimulatedModel("m", num_ctx=131072)]), **options)
        self.reasoning_field = "reasoning_content"
        self._get_error = get_error
        entries = [{"id": model.name, **(listed or {})} for model in self.models.values()]
        self.routes = {
            "/v1/models": lambda _: Response({"object": "list", "data": entries}),
            "/v1/chat/completions": self.handle_chat,
            **(routes or {}),
        }

    def find_request_error(self, model, body):
        return self._get_error(body)


def create_static_handler(body, status=200):
    """Return a request handler that always responds with `body` and `status`."""
    return lambda _: Response(body, status)


def create_vllm(context_length=131072, tools=True):
    def get_request_error(body):
        if body.get("tools") and not tools:
            return '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
        if body.get("max_tokens", 0) + _PROMPT_TOKENS > context_length:
            return "'max_tokens' or 'max_completion_tokens' is too large: 65536."
        return ""

    return FakeOpenAiServer(
        listed={"owned_by": "vllm", "max_model_len": context_length}, get_error=get_request_error
    )


def create_sglang(context_length=131072, **info):
    info = {"is_generation": True, "tool_call_parser": "qwen", "reasoning_parser": "qwen3"} | info
    routes = {
        "/model_info": create_static_handler(info),
        "/api/tags": create_static_handler({"models": [{"name": "m"}]}),
    }
    return FakeOpenAiServer(
        listed={"owned_by": "sglang", "max_model_len": context_length}, routes=routes
    )


def create_lm_studio(loaded_context_length=65536, model_type="llm"):
    instances = (
        [{"id": "m", "config": {"context_length": loaded_context_length}}]
        if loaded_context_length
        else []
    )
    model = {
        "key": "m",
        "type": model_type,
        "max_context_length": 131072,
        "loaded_instances": instances,
    }
    routes = {
        "/api/v1/models": create_static_handler({"models": [model]}),
        "/api/version": create_static_handler({"error": "Unexpected endpoint"}),
    }
    return FakeOpenAiServer(listed={"owned_by": "organization_owner"}, routes=routes)


def create_litellm(context_length=131072.0):
    groups = {
        "data": [
            {
                "model_group": "m",
                "max_input_tokens": context_length,
                "supports_function_calling": False,
            }
        ]
    }
    routes = {
        "/health/liveliness": create_static_handler('"I\'m alive!"'),
        "/model_group/info": create_static_handler(groups),
    }
    return FakeOpenAiServer(listed={"owned_by": "openai"}, routes=routes)


def create_llama_cpp(context_length=65536):
    listed = {"owned_by": "llamacpp", "meta": {"n_ctx": context_length, "n_ctx_train": 131072}}
    return FakeOpenAiServer(
        listed=listed,
        routes={
            "/props": create_static_handler(
                {"default_generation_settings": {"n_ctx": context_length}}
            )
        },
    )


def create_recorded_llama_cpp(models, props):
    return FakeOpenAiServer(
        routes={"/v1/models": create_replay_handler(models), "/props": create_replay_handler(props)}
    )


class FakeHostedProviders(httpx.BaseTransport):
    """A transport that fakes the hosted providers, to which no test may connect."""

    def __init__(self, key):
        self.key = key
        self.requests = []

    def handle_request(self, request):
        if request.url.host in ("127.0.0.1", "localhost"):
            return httpx.HTTPTransport().handle_request(request)
        self.requests.append(request)
        path = request.url.path
        is_authenticated = self.key in (
            request.headers.get("x-api-key"),
            request.headers.get("authorization", "").removeprefix("Bearer "),
        )
        models = [
            {"id": "vendor/big", "context_length": 200_000, "supported_parameters": ["tools"]}
        ]
        if not is_authenticated and path != "/api/v1/models":
            reply = build_error_response(401, "No auth credentials found")
        elif path.endswith(("/key", "/models")):
            reply = Response({"data": models})
        elif path.endswith("/models/claude-big-4-6"):
            reply = Response({"id": "claude-big-4-6-20260101", "max_input_tokens": 200_000})
        else:
            reply = build_error_response(404, "not found")
        content = httpx.Response(200, json=reply.body).content
        return httpx.Response(reply.status, stream=httpx.ByteStream(content))
