"""Ollama's native API: model metadata, loaded models and derived models."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any

from profman.facts import (
    MIN_CONTEXT_LENGTH,
    PROJECTOR,
    DerivedModelSpec,
    Model,
    ServerTraits,
    is_cloud_name,
)
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_external_fix, build_fix
from profman.formats import keypath, urls
from profman.hermes import keep_alive
from profman.hermes.route import Route
from profman.servers import responses
from profman.servers.client import Response
from profman.servers.kinds.ollama_model import MODEL_FIELDS, ShowResponse, build_model
from profman.servers.retention import Retention
from profman.servers.server import Server

_FIRST_WITH_RAM_CACHE = (0, 30, 0)
_FIRST_WITH_KEEP_ALIVE = (0, 35, 0)
_FIRST_WITH_MODEL_TEMPERATURE = (0, 40, 14)
_FIRST_TO_COUNT_CPU_PROJECTOR = (0, 41, 0)
_DERIVED_SUFFIX = re.compile(r"-ctx\d+k?(-[kpr]?[\d.]+)*$")
_TEMPLATE_OVERHEAD_TOKENS = 512
_INFINITE_EXPIRY_SECONDS = 100 * 365 * 86_400
"""Ollama reports an infinite keep-alive as an expiry in 292 years."""


class ModelTag(responses.ResponseModel):
    """One model in the response of `/api/tags` or `/api/ps`."""

    name: str
    remote_host: str | None = None
    context_length: int | None = None
    size: int = 0
    size_vram: int = 0
    expires_at: str | None = None


class ModelTagList(responses.ResponseModel):
    """The response of `/api/tags` or `/api/ps`."""

    models: list[ModelTag] | None


class Ollama(Server):
    """An Ollama server whose native API is reachable."""

    reports_context_length_after_load = True
    traits = ServerTraits(
        "Ollama",
        context_length_fix="Restart Ollama with OLLAMA_CONTEXT_LENGTH={window}.",
        tools_fix=Fix(
            t"Use a model that `{build_fix(Operation.MODELS)}` lists with tools, "
            t"whose template renders them."
        ),
        thinking_tags_fix=(
            "Set a PARSER or a template that renders .Thinking in the Modelfile, or "
            "pull the model again."
        ),
        replay_field="reasoning",
        counts_tool_tokens=True,
        supports_derived_models=True,
        renders_prompts=True,
        truncates_prompts=True,
        ignored_fields=("repetition_penalty",),
        model_fields=tuple(MODEL_FIELDS),
        keep_alive_field=keep_alive.OLLAMA_FIELD,
        retention_advice="Restart Ollama with OLLAMA_KEEP_ALIVE={duration}.",
    )

    def detect_kind(self) -> bool:
        version = keypath.get_value(self.fetch_optional_json("/api/version"), ("version",))
        self.version = tuple(map(int, re.findall(r"\d{1,6}", str(version))[:3]))
        self.version_id = str(version)
        self.traits = _get_version_traits(self.version)
        self._last_probed_model: Model | None = None
        self._show_responses: dict[str, ShowResponse] = {}
        self._planned_base_models: dict[str, str] = {}
        return isinstance(version, str) and self._refresh_tags()

    def describe_model(self, name: str) -> Model:
        tag = self._find_tag(name) or self._find_tag(name, refresh=True)
        if is_cloud_name(name) or (tag and tag.remote_host):
            # Even `/api/show` for such a model is forwarded to the hosted service.
            return Model(name, self.traits, is_remote=True)
        if tag is None:
            pull_fix = build_external_fix("ollama", "pull", name)
            raise responses.create_missing_model_error(
                self.endpoint, name, self.listed_models or (), pull_fix
            )
        try:
            show_response = self._fetch_show_response(name)
        except ProfmanError as failure:
            if failure.code != FindingCode.MODEL_MISSING or not self.has_model(name):
                raise
            # Ollama lists a model that was created from a projector alone, but cannot show it.
            return Model(name, self.traits, non_chat_kind=f"{PROJECTOR} or other incomplete model")
        return build_model(name, show_response, self.traits, self.version)._replace(
            size_bytes=tag.size
        )

    def is_loaded(self, model: Model) -> bool:
        """Return whether a runner has the name of `model`, and not only its weights."""
        runner = self._find_runner(model)
        return runner is not None and is_same_model_name(runner.name, model.name)

    def get_memory_bytes(self, model: Model) -> int | None:
        runner = self._find_runner(model)
        if runner is None or not runner.size:
            return None
        return runner.size

    def fetch_retention(self, route: Route) -> Retention:
        """Return the retention, with the time until the `expires_at` of the model's runner."""
        retention = super().fetch_retention(route)
        with suppress(ProfmanError):
            model = self.describe_model(route.model)
            if model.is_remote:
                return Retention(seconds=None, is_extendable_by_request=False, advice="")
            runner = self._find_runner(model)
            if runner and runner.expires_at:
                seconds = _compute_remaining_seconds(runner.expires_at, self._fetch_server_time())
                return retention._replace(seconds=seconds)
        return retention

    def apply_keep_alive(self, route: Route) -> None:
        """Send the keep-alive to the native API, which every version obeys. The cache is kept."""
        duration = keep_alive.get_fields(route).get(keep_alive.OLLAMA_FIELD)
        if duration is not None and keep_alive.OLLAMA_FIELD in self.traits.ignored_fields:
            body = {"model": route.model, keep_alive.OLLAMA_FIELD: duration, "stream": False}
            responses.raise_for_error(self.endpoint, self._post_json("generate", body))

    def prepare_load(self, model: Model) -> None:
        """Unload the model that the previous probe loaded, unless `model` shares its runner."""
        previous = self._last_probed_model
        shares_runner = previous and previous.weights and previous.weights == model.weights
        if previous and not shares_runner:
            self._unload_model(previous.name)
        self._last_probed_model = model if shares_runner or not self._find_runner(model) else None

    def inspect_loaded_model(self, model: Model) -> tuple[int | None, float | None]:
        if (runner := self._find_runner(model)) is None:
            return model.served_context_length, None
        show_response = self._fetch_show_response(model.name)
        gpu_share = self._get_gpu_share(runner, show_response)
        if show_response.is_safetensors:  # MLX does not enforce the runner's context length
            return model.served_context_length, gpu_share
        return runner.context_length or model.served_context_length, gpu_share

    def get_hermes_fields(self, route: Route, model: Model) -> dict[str, Any]:
        context_length = model.declared_context_length or model.max_context_length
        if not context_length or not urls.is_private(route.base_url):
            return {}
        return {"options": {"num_ctx": min(context_length, route.context or context_length)}}

    def prepare_request(
        self, request: dict[str, Any], model: Model, timeout: float
    ) -> dict[str, Any]:
        """Return `request`. Raises `window-full` if the native API rejects its prompt as too long.

        The OpenAI-compatible API would truncate the prompt without an error.
        """
        # A token has at least one byte, so a short request needs no check.
        max_prompt_tokens = len(json.dumps(request, default=str)) + _TEMPLATE_OVERHEAD_TOKENS
        if model.is_remote or max_prompt_tokens <= (
            model.served_context_length or MIN_CONTEXT_LENGTH
        ):
            return request
        body = {
            "model": request["model"],
            "messages": [_convert_to_native_message(message) for message in request["messages"]],
            "tools": request.get("tools", []),
            "truncate": False,
            "stream": False,
            "options": {"num_predict": 1},
        }
        try:
            responses.raise_for_error(self.endpoint, self._post_json("chat", body, timeout))
        except ProfmanError as failure:
            if failure.code == FindingCode.WINDOW_FULL:
                raise
        return request

    def plan_derived_model(
        self, base: Route, context_length: int, sampling: Mapping[str, float]
    ) -> DerivedModelSpec:
        """Return the spec of a derived model, which reuses an equivalent existing model.

        If a different model has the name, a numeric suffix is added.
        """
        preferred_name = _build_derived_name(base.model, context_length, sampling)
        for attempt in count(1):
            name = preferred_name if attempt == 1 else f"{preferred_name}-{attempt}"
            if self._find_tag(name):
                if self._is_equivalent_model(name, base.model, context_length, sampling):
                    break
            elif self._planned_base_models.setdefault(name, base.model) == base.model:
                break
        return DerivedModelSpec(base, name, context_length, bool(self._find_tag(name)), sampling)

    def can_recreate_model(self, name: str) -> bool:
        base = _DERIVED_SUFFIX.sub("", name)
        if base == name or not (self._find_tag(name) and self._find_tag(base)):
            return False
        return self.describe_model(name).is_derived_from(self.describe_model(base))

    def has_model(self, name: str) -> bool:
        return bool(self._find_tag(name, refresh=True))

    def create_model(self, spec: DerivedModelSpec) -> None:
        if not self._find_tag(spec.base.model):  # Ollama would start to download it
            raise responses.create_missing_model_error(self.endpoint, spec.base.model, ())
        body = {"model": spec.name, "from": spec.base.model, "stream": False}
        response = self._post_json(
            "create", body | {"parameters": {"num_ctx": spec.context_length, **spec.sampling}}
        )
        if response.status in (403, 404, 405) and response.data is None:
            message = f"The proxy at {self.endpoint.display_url} blocks model creation."
            fix = f"{self.traits.context_length_fix.format(window=spec.context_length)} Then add --no-derive."
            raise create_error(FindingCode.REQUEST_FORBIDDEN, message, fix)
        responses.raise_for_error(self.endpoint, response)

    def delete_model(self, name: str) -> None:
        if not self.has_model(name):
            return
        self._unload_model(name)
        url = f"{self.endpoint.root_url}/api/delete"
        response = self.client.send_request(self.endpoint, url, {"model": name}, method="DELETE")
        if response.status != 404:
            responses.raise_for_error(self.endpoint, response)
        self._refresh_tags()

    def _is_equivalent_model(
        self, name: str, base_name: str, context_length: int, sampling: Mapping[str, float]
    ) -> bool:
        """Return whether `name` equals `base_name` with `context_length` and `sampling` applied."""
        existing = self.describe_model(name)
        base = self.describe_model(base_name)
        return (
            existing.declared_context_length == context_length
            and existing.sampling == {**base.sampling, **sampling}
            and existing.is_derived_from(base)
        )

    def _refresh_tags(self) -> bool:
        """Fetch the model list from `/api/tags`. Return whether the response was valid."""
        if tags := responses.parse_response(ModelTagList, self.fetch_optional_json("/api/tags")):
            self.listed_models = {tag.name: tag for tag in tags.models or ()}
        return bool(tags)

    def _find_tag(self, name: str, *, refresh: bool = False) -> ModelTag | None:
        if refresh:
            self._refresh_tags()
        tags = (self.listed_models or {}).values()
        return next((tag for tag in tags if is_same_model_name(tag.name, name)), None)

    def _find_runner(self, model: Model) -> ModelTag | None:
        """Return the loaded runner of `model`, or None.

        Models with the same weights share a runner, which has the name of the one that loaded it.
        """
        tag_list = responses.parse_response(ModelTagList, self.fetch_optional_json("/api/ps"))
        runners = (tag_list.models if tag_list else None) or []
        for tag in runners:
            if is_same_model_name(tag.name, model.name):
                return tag
        if not model.weights:
            return None
        for tag in runners:
            with suppress(ProfmanError):
                if self._fetch_show_response(tag.name).get_instruction("FROM") == model.weights:
                    return tag
        return None

    def _fetch_server_time(self) -> datetime:
        """Return the server's time, which may differ from the local time. The latter is the default."""
        response = self.client.send_request(self.endpoint, f"{self.endpoint.root_url}/api/version")
        try:
            return parsedate_to_datetime(response.date)
        except ValueError:
            return datetime.now(UTC)

    def _get_gpu_share(self, runner: ModelTag, show_response: ShowResponse) -> float | None:
        """Return the share of the language model in GPU memory, or None if it uses no GPU."""
        if not (runner.size and runner.size_vram):
            return None
        if self.version >= _FIRST_TO_COUNT_CPU_PROJECTOR:
            cpu_bytes = runner.size - runner.size_vram
            if cpu_bytes <= min(show_response.estimate_auxiliary_bytes(), runner.size_vram):
                return 1
        return runner.size_vram / runner.size

    def _unload_model(self, name: str) -> None:
        url = f"{self.endpoint.root_url}/api/generate"
        with suppress(ProfmanError):
            self.client.send_request(self.endpoint, url, {"model": name, "keep_alive": 0})

    def _fetch_show_response(self, name: str) -> ShowResponse:
        if name not in self._show_responses:
            self._show_responses[name] = responses.require_response(
                ShowResponse, self.endpoint, self._post_json("show", {"model": name})
            )
        return self._show_responses[name]

    def _post_json(self, path: str, body: dict[str, Any], timeout: float | None = None) -> Response:
        if timeout is None:
            timeout = self.client.timeouts.model_file_access
        url = f"{self.endpoint.root_url}/api/{path}"
        return self.client.send_request(self.endpoint, url, body, timeout=timeout)


def _get_version_traits(version: tuple[int, ...]) -> ServerTraits:
    traits = Ollama.traits
    if version < _FIRST_WITH_RAM_CACHE:
        traits = traits._replace(caches_one_prompt=True)
    if version < _FIRST_WITH_KEEP_ALIVE:
        traits = traits._replace(ignored_fields=(*traits.ignored_fields, keep_alive.OLLAMA_FIELD))
    if version < _FIRST_WITH_MODEL_TEMPERATURE:
        traits = traits._replace(reset_fields=("temperature", "top_p"))
    return traits


def _compute_remaining_seconds(expires_at: str, now: datetime) -> float | None:
    """Return the seconds from `now` to `expires_at`, or None if that is invalid or has passed.

    Ollama does not update the expiry while a runner serves a request.
    """
    try:
        seconds = (datetime.fromisoformat(expires_at) - now).total_seconds()
    except ValueError, TypeError:
        return None
    if seconds > _INFINITE_EXPIRY_SECONDS:
        return math.inf
    return seconds if seconds >= 0 else None


def _build_derived_name(base_name: str, context_length: int, sampling: Mapping[str, float]) -> str:
    """Return a name such as `qwen3-ctx64k-k20`."""
    stem = _DERIVED_SUFFIX.sub("", base_name.removesuffix(":latest"))
    size = f"{context_length // 1024}k" if context_length % 1024 == 0 else context_length
    values = "".join(f"-{MODEL_FIELDS[name]}{value:g}" for name, value in sampling.items())
    return f"{stem}-ctx{size}{values}"


def is_same_model_name(first: str, second: str) -> bool:
    return _normalize_model_name(first) == _normalize_model_name(second)


def _normalize_model_name(name: str) -> str:
    """Return `name` in lowercase, with a tag, and without the default registry and namespace."""
    short_name = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return short_name if ":" in short_name.rpartition("/")[2] else f"{short_name}:latest"


def _convert_to_native_message(message: dict[str, Any]) -> dict[str, Any]:
    calls = [
        {"function": {**call["function"], "arguments": json.loads(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return {**message, "thinking": message.get("reasoning", ""), "tool_calls": calls}
