"""Adapter for the LiteLLM proxy."""

from fnmatch import fnmatchcase
from typing import Any, ClassVar

from profman.facts import Model, ServerTraits
from profman.servers import responses
from profman.servers.server import Server

_SELF_HOSTED_PROVIDERS = {"ollama", "ollama_chat", "hosted_vllm", "lm_studio", "llamafile"}


class ModelGroup(responses.ResponseModel):
    """One model in the response of `/model_group/info`."""

    model_group: str
    providers: list[str] | None = None
    mode: str | None = None
    max_input_tokens: float | None = None
    supports_function_calling: bool | None = None
    supports_reasoning: bool | None = None


class ModelGroupList(responses.ResponseModel):
    """The response of `/model_group/info`."""

    data: list[ModelGroup]


class LiteLlm(Server):
    """A LiteLLM proxy, whose upstream providers may charge for a request."""

    traits = ServerTraits(
        "LiteLLM",
        context_length_fix=(
            "Set the upstream server's context length to {window} tokens. For Ollama, "
            "set num_ctx in litellm_params."
        ),
        replay_field="reasoning_content",
        may_charge=True,
        has_known_sampling_behavior=False,
    )

    # A fallback would hide a broken model, and might be one that charges.
    probe_fields: ClassVar[dict[str, Any]] = {"disable_fallbacks": True}

    def detect_kind(self) -> bool:
        # `/health` must not be used: LiteLLM then sends a request to every model.
        if self.fetch_optional_json("/health/liveliness") != "I'm alive!":
            return False
        data = self.fetch_optional_json("/v1/models?return_wildcard_routes=true")
        if model_list := responses.parse_response(responses.ModelList, data):
            self.listed_models = model_list.index_by_id()
        return True

    def find_entry(self, name: str) -> responses.ModelListEntry | None:
        """Return the entry for `name`, or else the first wildcard entry that matches it."""
        entries = self.list_entries()
        matches = (entry for entry in entries if "*" in entry.id and fnmatchcase(name, entry.id))
        return super().find_entry(name) or next(matches, None)

    def describe_model(self, name: str) -> Model:
        model = super().describe_model(name)
        # A name that matches a wildcard entry starts with its provider.
        if self.find_entry(name) and name.partition("/")[0] in _SELF_HOSTED_PROVIDERS:
            model = model._replace(is_free=True)
        group = self._fetch_model_group(name)
        if group is None:
            return model
        providers = set(group.providers or ())
        return model._replace(
            served_context_length=int(group.max_input_tokens or 0) or model.served_context_length,
            is_free=bool(providers) and providers <= _SELF_HOSTED_PROVIDERS,
            non_chat_kind="embedding model" if group.mode == "embedding" else "",
            # LiteLLM reports false for an unknown capability.
            supports_tools=group.supports_function_calling or None,
            supports_thinking=group.supports_reasoning or None,
        )

    def _fetch_model_group(self, name: str) -> ModelGroup | None:
        data = self.fetch_optional_json("/model_group/info")
        groups = responses.parse_response(ModelGroupList, data)
        if groups is None:
            return None
        return next((group for group in groups.data if group.model_group == name), None)
