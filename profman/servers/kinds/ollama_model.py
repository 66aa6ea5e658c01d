"""Convert a response of Ollama's `/api/show` to a `Model`."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any

from profman.facts import MLX_MEMORY_FIX, PROJECTOR, Model, ServerTraits
from profman.formats import keypath
from profman.hermes.effort import EFFORTS
from profman.servers import responses
from profman.servers.efforts import EffortLevels, parse_thinking_metadata
from profman.setting_specs import BODY_FIELDS

MODEL_FIELDS = {"top_k": "k", "min_p": "p", "repeat_penalty": "r"}
"""The sampling values that only a model can set, each with its letter in a derived model's name."""
_TEXT_AFTER_TOOL_CALLS = re.compile(r"if [^{}]*\.ToolCalls[^{}]*\}\}(?:\s*\{\{[^{}]*\}\})*([^{]*)")
_FIRST_WITH_JINJA = (0, 30, 0)
_FIRST_WITH_EVERY_EFFORT = (0, 32, 11)
_EARLY_EFFORTS = ("none", "low", "medium", "high", "max")
_HARMONY_ARCHITECTURES = ("gptoss", "gpt-oss")
_NON_CHAT_CAPABILITIES = ("decision", "speech", "embedding", "image")
_AUXILIARY_BUFFER_BYTES = 2**30
_DEFAULT_AUXILIARY_PARAMETERS = 2**29
_BYTES_PER_PARAMETER = 2


class ShowResponse(responses.ResponseModel):
    """The response of `/api/show`."""

    modelfile: str = ""
    parameters: str = ""
    template: str = ""
    template_source: str = ""
    system: str = ""
    capabilities: list[str] | None = None
    model_info: dict[str, Any] | None = None
    projector_info: dict[str, Any] | None = None
    details: dict[str, Any] | None = None
    thinking: Any = None
    serving_context_length: int | None = None

    @property
    def is_safetensors(self) -> bool:
        """Whether the model runs on MLX, where prompts are not truncated and FROM is the model name."""
        return bool(keypath.get_value(self.details, ("format",)) == "safetensors")

    def get_metadata_value(self, key: str) -> Any:
        return (self.model_info or {}).get(key)

    def get_instruction(self, keyword: str) -> str:
        """Return the argument of the first Modelfile line that starts with `keyword`."""
        match = re.search(rf"^{keyword} (.+)$", self.modelfile, re.MULTILINE)
        return match[1].strip() if match else ""

    def estimate_auxiliary_bytes(self) -> int:
        """Return an upper estimate of the memory of a projector or draft model, or 0 if none."""
        has_projector = self.projector_info or {"vision", "audio"} & set(self.capabilities or ())
        if not (has_projector or self.get_instruction("DRAFT")):
            return 0
        parameter_count = (self.projector_info or {}).get("general.parameter_count")
        if type(parameter_count) is not int:
            parameter_count = _DEFAULT_AUXILIARY_PARAMETERS
        return _AUXILIARY_BUFFER_BYTES + _BYTES_PER_PARAMETER * parameter_count


def build_model(
    name: str, show_response: ShowResponse, traits: ServerTraits, version: tuple[int, ...]
) -> Model:
    """Return the model `name` as described by `show_response` from Ollama `version`."""
    parameters = _parse_numeric_parameters(show_response)
    max_context_length = _get_max_context_length(show_response)
    num_ctx = int(parameters.get("num_ctx", 0))
    declared_length = min(num_ctx, max_context_length or num_ctx) if num_ctx > 0 else None
    levels = _get_effort_levels(show_response, version)
    model = Model(
        name,
        traits,
        max_context_length=max_context_length,
        served_context_length=show_response.serving_context_length or declared_length,
        is_served_by_default=not declared_length,
        non_chat_kind=_get_non_chat_kind(show_response),
        efforts=levels.supported,
        default_effort=levels.default,
        renderer=show_response.get_instruction("RENDERER"),
        parser=show_response.get_instruction("PARSER"),
        template=show_response.template,
        weights=show_response.get_instruction("FROM"),
        digest=_compute_digest(show_response),
        format_neutral_digest=_compute_digest(_remove_prompt_format(show_response)),
        server_drops_thinking=_uses_jinja_template(show_response, version),
        tool_call_tag=_find_tool_call_tag(show_response, version),
        sampling=_select_sampling(parameters),
    )
    if show_response.is_safetensors:
        mlx_traits = traits._replace(truncates_prompts=False, memory_fix=MLX_MEMORY_FIX)
        model = model._replace(
            traits=mlx_traits,
            served_context_length=max_context_length,
            is_served_by_default=False,
            weights="",
        )
    if show_response.capabilities is None:
        return model
    return model._replace(
        supports_thinking="thinking" in show_response.capabilities,
        supports_tools="tools" in show_response.capabilities,
    )


def _get_max_context_length(show_response: ShowResponse) -> int | None:
    architecture_key = f"{show_response.get_metadata_value('general.architecture')}.context_length"
    other_keys = (key for key in show_response.model_info or () if key.endswith(".context_length"))
    lengths = map(show_response.get_metadata_value, (architecture_key, *other_keys))
    return next((length for length in lengths if type(length) is int), None)


def _get_effort_levels(show_response: ShowResponse, version: tuple[int, ...]) -> EffortLevels:
    if show_response.capabilities is not None and "thinking" not in show_response.capabilities:
        return EffortLevels(("none",))
    if reported := parse_thinking_metadata(show_response.thinking):
        return reported
    if show_response.get_metadata_value("general.architecture") in _HARMONY_ARCHITECTURES:
        return EffortLevels(("low", "medium", "high"), "medium")
    return EffortLevels(EFFORTS if version >= _FIRST_WITH_EVERY_EFFORT else _EARLY_EFFORTS)


def _get_non_chat_kind(show_response: ShowResponse) -> str:
    is_projector = (
        show_response.get_metadata_value("general.architecture") == "clip"
        or show_response.get_metadata_value("general.type") in ("projector", "mmproj")
        or (show_response.projector_info and not show_response.model_info)
    )
    if is_projector:
        return PROJECTOR
    capabilities = show_response.capabilities or []
    if "completion" in capabilities:
        return ""
    return next((f"{name} model" for name in _NON_CHAT_CAPABILITIES if name in capabilities), "")


def _uses_jinja_template(show_response: ShowResponse, version: tuple[int, ...]) -> bool:
    if show_response.template_source:
        return show_response.template_source == "gguf_chat_template"
    has_go_format = show_response.get_instruction("RENDERER") or show_response.get_instruction(
        "PARSER"
    )
    return version >= _FIRST_WITH_JINJA and "{%" in show_response.template and not has_go_format


def _find_tool_call_tag(show_response: ShowResponse, version: tuple[int, ...]) -> str:
    """Return the tag that Ollama's generic parser takes from a Go template, or "" for another parser."""
    if show_response.get_instruction("PARSER") or _uses_jinja_template(show_response, version):
        return ""
    match = _TEXT_AFTER_TOOL_CALLS.search(show_response.template)
    return match[1].strip() if match else ""


def _parse_numeric_parameters(show_response: ShowResponse) -> dict[str, float]:
    """Return the numeric parameters. Ollama prints 1048576 as the float `1.048576e+06`."""
    parameters: dict[str, float] = {}
    for name, text in re.findall(r"(?m)^(\w+)\s+(\S+)", show_response.parameters):
        with suppress(ValueError, OverflowError):
            number = float(text)
            parameters[name] = int(number) if number == int(number) else number
    return parameters


def _select_sampling(parameters: dict[str, float]) -> dict[str, float]:
    names = (name for name in parameters if name in BODY_FIELDS)
    values = {name: BODY_FIELDS[name].parse_value(parameters[name]) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _remove_prompt_format(show_response: ShowResponse) -> ShowResponse:
    modelfile = re.sub(r"(?m)^(RENDERER|PARSER) .*", "", show_response.modelfile)
    parameters = [
        line for line in show_response.parameters.splitlines() if not line.startswith("stop ")
    ]
    changes = {"modelfile": modelfile, "parameters": "\n".join(parameters), "template": ""}
    return show_response.model_copy(update=changes)


def _compute_digest(show_response: ShowResponse) -> str:
    """Return a digest of the model without the parameters that a derived model changes.

    The result is stored as `tuned_digest`, so it must not change for an unchanged model.
    """
    derivable = ("num_ctx", *MODEL_FIELDS)
    lines = (
        line for line in show_response.parameters.splitlines() if not line.startswith(derivable)
    )
    parameters = sorted(" ".join(line.split()) for line in lines)
    instructions = re.findall(
        r"^(?:FROM|ADAPTER|PARSER|RENDERER|MESSAGE) .*", show_response.modelfile, re.MULTILINE
    )
    if show_response.is_safetensors:
        instructions = [
            repr(show_response.model_info),
            *(line for line in instructions if not line.startswith("FROM")),
        ]
    parts = [parameters, instructions, show_response.template, show_response.system]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
