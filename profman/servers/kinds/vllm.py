"""Adapter for the vLLM server."""

from profman.facts import ServerTraits
from profman.servers.server import Server


class Vllm(Server):
    """A vLLM server, whose only source of model metadata is `/v1/models`."""

    owned_by = "vllm"
    lists_every_model = True
    traits = ServerTraits(
        "vLLM",
        context_length_fix="Restart vLLM with --max-model-len {window}.",
        tools_fix="Restart vLLM with --enable-auto-tool-choice and --tool-call-parser.",
        thinking_tags_fix="Restart vLLM with --reasoning-parser.",
        replay_field="reasoning",
        disables_thinking_by_template=True,
        rejects_large_max_tokens=True,
        counts_tool_tokens=True,
        uses_sampling_aliases=True,
        keeps_models_loaded=True,
        retention_advice="If prefix caching is off, restart vLLM with --enable-prefix-caching.",
    )
