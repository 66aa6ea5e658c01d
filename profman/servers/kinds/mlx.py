"""Adapter for the mlx-lm server. Requesting an unlisted model triggers a download."""

from profman.facts import MLX_MEMORY_FIX, Model, ServerTraits
from profman.servers.server import Server


class Mlx(Server):
    """An mlx-lm server, which has no context length limit."""

    lists_every_model = True
    traits = ServerTraits(
        "mlx-lm",
        counts_tool_tokens=True,
        keeps_models_loaded=True,
        uses_sampling_aliases=True,
        memory_fix=MLX_MEMORY_FIX,
        has_unlimited_context=True,
        disables_thinking_by_template=True,
    )

    def detect_kind(self) -> bool:
        has_no_owner = self.listed_models and not any(
            entry.owned_by for entry in self.listed_models.values()
        )
        return bool(has_no_owner and self.fetch_optional_json("/health") == {"status": "ok"})

    def describe_model(self, name: str) -> Model:
        if name == "default_model":  # the alias of the model that the server was started with
            return Model(name, self.traits)
        return super().describe_model(name)
