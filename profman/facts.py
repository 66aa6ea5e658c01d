"""Value types for the properties of servers and models, and for the results of probes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from profman.findings import Finding
from profman.formats import keypath
from profman.formats.durations import FOREVER
from profman.formats.text import parse_integer
from profman.formats.thinking import Split
from profman.hermes.effort import find_nearest_effort, is_lower_effort
from profman.hermes.route import Route

MIN_CONTEXT_LENGTH = 2048
TEMPLATE_ARGUMENTS = "chat_template_kwargs"
ENABLE_THINKING_PATH = (TEMPLATE_ARGUMENTS, "enable_thinking")
PROJECTOR = "multimodal projector (mmproj)"
MLX_MEMORY_FIX = "Use a smaller model or quantisation, or free some memory."


class ServerTraits(NamedTuple):
    """The behaviour of one kind of server. In a fix, `{window}` is the required context length."""

    name: str
    context_length_fix: str = (
        "Restart the server with a context length of at least {window} tokens."
    )
    tools_fix: str = "Use a model and chat template that support tool calls."
    thinking_tags_fix: str = "Enable the server's reasoning parser."
    memory_fix: str = (
        "Use a smaller model, quantisation or context length. On Ollama, OLLAMA_KV_CACHE_TYPE=q8_0 "
        "with OLLAMA_FLASH_ATTENTION=1 halves the size of the KV cache."
    )
    replay_field: str = ""
    """The message field from which the server reads previous thinking. Empty: its output field."""
    supports_derived_models: bool = False
    """Whether profman can create a derived model with a larger context length on it."""
    truncates_prompts: bool = False
    """Whether the server truncates a prompt that exceeds the context length, without an error."""
    disables_thinking_by_template: bool = False
    """Whether thinking is disabled through `chat_template_kwargs`."""
    rejects_large_max_tokens: bool = False
    """Whether the server may reject a `max_tokens` that exceeds the context left after the prompt."""
    counts_tool_tokens: bool = False
    """Whether `prompt_tokens` is known to include tool definitions."""
    needs_tool_parser: bool = False
    """Whether tool definitions reach the prompt even if no parser for tool calls is enabled."""
    may_charge: bool = False
    supports_reload: bool = False
    """Whether reloading a model can raise its context length, until the model is unloaded."""
    has_unlimited_context: bool = False
    """Whether it has no limit on the length of a prompt."""
    ignored_fields: tuple[str, ...] = ()
    model_fields: tuple[str, ...] = ()
    """Sampling fields that it reads only from a model's parameters, so they need a derived model."""
    reset_fields: tuple[str, ...] = ()
    """Sampling fields that it sets to 1 if a request omits them, ignoring the model's values."""
    uses_sampling_aliases: bool = False
    """Whether it uses the alternative names of sampling fields, such as `repetition_penalty`."""
    has_known_sampling_behavior: bool = True
    """Whether its handling of sampling fields outside OpenAI's API is known."""
    keep_alive_field: str = ""
    """The request field that sets how long it keeps an idle model, if it has one."""
    keep_alive_caveat: str = ""
    """A clause that says when that field has no effect, if profman cannot observe the effect."""
    keeps_models_loaded: bool = False
    """Whether by default an idle model stays loaded until the server stops."""
    retention_advice: str = ""
    """The flag or variable that keeps the model or its cache. `{duration}` is the keep-alive."""
    renders_prompts: bool = False
    """Whether it can return the prompt of a request without evaluating it."""
    caches_one_prompt: bool = False
    """Whether by default each request replaces the model's cached prompt."""

    def format_retention_advice(self, duration: str) -> str:
        """Return `retention_advice` for the canonical `duration`. Forever is written as -1."""
        return self.retention_advice.format(duration="-1" if duration == FOREVER else duration)


_REASONING_MODEL_NAME = re.compile(
    r"think|reason|\br1\b|qwq|qwen-?3(?!.*(coder|instruct|embed))|nemotron-3|gpt-oss|magistral",
    re.IGNORECASE,
)


def is_reasoning_model_name(name: str) -> bool:
    """Return whether `name` suggests a reasoning model. This heuristic is a last resort."""
    return bool(_REASONING_MODEL_NAME.search(name))


class Model(NamedTuple):
    """The properties of a model that its server reports. None means not reported."""

    name: str
    traits: ServerTraits
    max_context_length: int | None = None
    served_context_length: int | None = None
    supports_thinking: bool | None = None
    supports_tools: bool | None = None
    non_chat_kind: str = ""
    """The kind of a model that does not support chat, such as "embedding model"."""
    is_remote: bool = False
    """Whether Ollama forwards its requests to a hosted service."""
    is_unloaded: bool = False
    """Whether a request would make LM Studio load it, and evict the user's loaded model."""
    efforts: tuple[str, ...] | None = None
    """The supported effort levels. Empty if the server ignores the field."""
    default_effort: str = ""
    """The level of `efforts` that equals its default mode, if that is known."""
    effort_variable: str = ""
    """The key of `chat_template_kwargs` for the effort, if `reasoning_effort` has no effect."""
    renderer: str = ""
    parser: str = ""
    template: str = ""
    weights: str = ""
    digest: str = ""
    """Identifies weights, template and parameters, but not what a derived model changes."""
    format_neutral_digest: str = ""
    """`digest` without the prompt format: renderer, parser, template and stop strings."""
    is_served_by_default: bool = False
    """Whether `served_context_length` is the server's default, rather than a model parameter."""
    is_provisional: bool = False
    """Whether it must be loaded for a complete description. Its context length is an estimate."""
    server_drops_thinking: bool = False
    """Whether the server removes previous thinking before it renders the chat template."""
    tool_call_tag: str = ""
    """The text that starts a tool call, if the server searches it for the tool's name too."""
    unlisted_error: Finding | None = None
    """If the server's model list lacks it: the error to report if a request for it fails."""
    is_free: bool = False
    """Whether a proxy reports that a self-hosted server runs it."""
    sampling: Mapping[str, float] = frozendict()
    """The sampling values among the model's parameters."""
    size_bytes: int = 0
    """The size of the weights in bytes."""
    notes: tuple[Finding, ...] = ()

    @property
    def can_extend_context_length(self) -> bool:
        return self.traits.supports_derived_models or self.traits.supports_reload

    @property
    def max_available_context_length(self) -> int | None:
        return (
            self.max_context_length
            if self.can_extend_context_length
            else self.served_context_length
        )

    @property
    def declared_context_length(self) -> int | None:
        """The served context length, if it is reported where Hermes reads it."""
        return None if self.is_served_by_default else self.served_context_length

    def find_supported_effort(self, effort: str) -> str | None:
        """Return the supported level nearest to `effort`, or None if no level has an effect."""
        return effort if self.efforts is None else find_nearest_effort(effort, self.efforts)

    def raise_to_default_effort(self, effort: str) -> str:
        """Return `default_effort` if `effort` would enable a reduced mode, and else `effort`."""
        is_reduced = effort != "none" and is_lower_effort(effort, self.default_effort)
        return self.default_effort if is_reduced else effort

    def get_template_effort(self, route: Route) -> str | None:
        """Return the effort that `route` passes in `effort_variable`."""
        effort = keypath.get_value(route.body, (TEMPLATE_ARGUMENTS, self.effort_variable))
        return effort if isinstance(effort, str) else None

    def is_derived_from(self, base: Model) -> bool:
        """Return whether this model equals the current `base`, except for the derived parameters.

        For some architectures Ollama fills in a missing renderer or parser, and sets stop strings.
        """
        if (self.renderer, self.parser) == (base.renderer, base.parser):
            return self.digest == base.digest
        is_filled_in = base.renderer in ("", self.renderer) and base.parser in ("", self.parser)
        return is_filled_in and self.format_neutral_digest == base.format_neutral_digest


ABORTED_FINISH_REASONS = (
    "abort",
    "error",
    "content_filter",
    "repetition",
    "insufficient_system_resource",
)
INCOMPLETE_FINISH_REASONS = ("", "length", *ABORTED_FINISH_REASONS)
"""The finish reasons of an incomplete reply."""


class ToolCall(NamedTuple):
    """A tool call in a reply. `arguments` is JSON text, which may be invalid."""

    id: str
    name: str
    arguments: str


class Reply(NamedTuple):
    """The result of one chat request, with its token counts and durations."""

    split: Split
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = ""
    """The server's finish reason. Empty if profman closed the stream first."""
    reasoning_field: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    first_token_seconds: float = 0
    seconds: float = 0
    cached_tokens: int | None = None
    write_rate: float | None = None
    """Generated tokens per second, from the first token to the last."""

    @property
    def has_output(self) -> bool:
        """Whether the reply has an answer or a tool call."""
        return bool(self.split.answer or self.tool_calls)


class DerivedModelSpec(NamedTuple):
    """A model that equals that of `base` except for its context length and sampling values.

    A save creates it unless `exists` is True.
    """

    base: Route
    name: str
    context_length: int
    exists: bool = False
    sampling: Mapping[str, float] = frozendict()

    @property
    def is_new_model(self) -> bool:
        """Whether this is a separate model, rather than a reload of the base model."""
        return self.name != self.base.model


class ServerFacts(NamedTuple):
    """The server data from which one slot is planned. It is empty in offline mode."""

    model: Model | None = None
    """The slot's model or, for a derived one, its base."""
    served_context_length: int | None = None
    derived_model: DerivedModelSpec | None = None


class TokenRates(NamedTuple):
    """The measured prompt processing (`read`) and generation (`write`) rates, in tokens per second."""

    read: float
    write: float | None
    sample_tokens: int
    """The token count of the prompt on which `read` was measured."""


@dataclass
class Speed:
    """The estimated duration of the runtime's first request, once the model is loaded."""

    profile: str
    slot: str
    prompt_tokens: int
    read_rate: float
    write_rate: float | None
    first_turn_seconds: float
    uncounted: tuple[str, ...] = ()
    """The MCP servers and plugins whose tools are not in `prompt_tokens`."""


@dataclass
class Observation:
    """The results of probing one route."""

    model: Model | None = None
    failures: list[Finding] = field(default_factory=list)
    skipped_checks: list[str] = field(default_factory=list)
    """A message for each check that was skipped."""
    served_context_length: int | None = None
    tools_in_prompt: bool | None = None
    reply: Reply | None = None
    load_seconds: float = 0
    gpu_share: float | None = None
    retention_seconds: float | None = None
    """For a route with a keep-alive: the time until the server unloads the idle model."""
    base: Model | None = None
    """The base model, if `model` is a derived model."""
    rates: TokenRates | None = None
    accepted_prompt_tokens: int = 0
    """If no context length is reported: the token count of a test prompt that was not truncated."""
    truncated_prompt_tokens: int = 0
    """The token count of a test prompt that was truncated or rejected."""
    default_effort_error: str = ""
    """The server's error for the effort that Hermes sends where none is set."""
    accepts_context_length_as_max_tokens: bool = False
    thinking_disabled: bool = False
    """Whether the answer was requested with `/no_think`, because the reasoning was long."""
    is_cached: bool = False
    """Whether any result came from the probe cache."""


TRACE_PROMPT = "This is a rehearsal."
TRACE_DELEGATE_PROMPT = "This is a rehearsed task."
_CONVERSATION_FIELDS = (
    "model",
    "messages",
    "tools",
    "stream",
    "stream_options",
    "session_id",
    "return_progress",
)


class RecordedRequest(NamedTuple):
    """A request that Hermes sent to a mock server during a trace."""

    url: str
    headers: dict[str, str]
    body: dict[str, Any]
    path: str

    @property
    def model(self) -> str:
        return str(self.body.get("model", ""))

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body.get("messages", ()))

    @property
    def trace_prompt(self) -> str:
        """The trace prompt in the first user message, or an empty string if it has neither."""
        user_messages = (message for message in self.messages if message.get("role") == "user")
        content = str(next(user_messages, {}).get("content"))
        for prompt in (TRACE_PROMPT, TRACE_DELEGATE_PROMPT):
            if prompt in content:
                return prompt
        return ""

    @property
    def tool_names(self) -> set[str]:
        return {tool.get("function", tool).get("name") for tool in self.body.get("tools", ())}

    @property
    def fields(self) -> dict[str, Any]:
        return {
            name: value for name, value in self.body.items() if name not in _CONVERSATION_FIELDS
        }


def is_cloud_name(model: str) -> bool:
    """Return whether a local Ollama forwards requests for `model` to its hosted service."""
    return model.lower().endswith((":cloud", "-cloud"))


def parse_context_length_suffix(derived_model: str) -> int | None:
    """Return the context length in the `-ctx` suffix of `derived_model`, or None."""
    matches = re.findall(r"-ctx(\d+k?)", derived_model)
    return parse_integer(matches[-1]) if matches else None
