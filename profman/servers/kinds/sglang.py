"""Adapter for the SGLang server."""

from profman.facts import Model, ServerTraits
from profman.servers import responses
from profman.servers.server import Server


class ModelInfo(responses.ResponseModel):
    """The response of `/model_info`."""

    is_generation: bool = True
    tool_call_parser: str | None = None
    reasoning_parser: str | None = None


class Sglang(Server):
    """An SGLang server, which serves its only model for an unlisted name."""

    owned_by = "sglang"
    lists_every_model = True
    traits = ServerTraits(
        "SGLang",
        context_length_fix="Restart SGLang with --context-length {window}.",
        tools_fix="Restart SGLang with --tool-call-parser.",
        thinking_tags_fix="Restart SGLang with --reasoning-parser.",
        disables_thinking_by_template=True,
        rejects_large_max_tokens=True,
        counts_tool_tokens=True,
        keeps_models_loaded=True,
        uses_sampling_aliases=True,
        replay_field="reasoning_content",
        needs_tool_parser=True,
    )

    def describe_model(self, name: str) -> Model:
        if self.find_entry(name) or ":" in name:  # a colon selects an adapter, which must exist
            model = super().describe_model(name)
        else:
            entry = next(iter((self.listed_models or {}).values()))
            model = Model(
                name,
                self.traits,
                served_context_length=entry.served_context_length,
                notes=(self.create_name_ignored_note(name, entry),),
            )
        info = (
            responses.parse_response(ModelInfo, self.fetch_optional_json("/model_info"))
            or ModelInfo()
        )
        supports_tools = None
        if "tool_call_parser" in info.model_fields_set:
            supports_tools = bool(info.tool_call_parser)
        return model._replace(
            non_chat_kind="" if info.is_generation else "embedding model",
            supports_tools=supports_tools,
            supports_thinking=bool(info.reasoning_parser) or None,
            parser=info.reasoning_parser or "",
        )
