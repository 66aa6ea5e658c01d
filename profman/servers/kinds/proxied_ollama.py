"""Adapter for Ollama behind a proxy that forwards only `/v1`."""

from bisect import bisect_left

from profman.facts import Model, ServerTraits
from profman.formats import keypath
from profman.hermes.route import Route
from profman.servers import responses
from profman.servers.kinds.ollama import Ollama, is_same_model_name
from profman.servers.retention import Retention
from profman.servers.server import FILLER_TOKEN, Server, build_long_conversation

_COMMON_CONTEXT_LENGTHS = (
    2048,
    4096,
    8192,
    16_384,
    32_768,
    40_960,
    64_000,
    65_536,
    131_072,
    262_144,
)
_TEMPLATE_OVERHEAD_TOKENS = 600
_MARKER_TOKENS = 100


class ProxiedOllama(Server):
    """An Ollama server whose native API is unreachable, so that no model can be derived."""

    owned_by = "library"
    lists_every_model = True
    traits: ServerTraits = Ollama.traits._replace(
        supports_derived_models=False,
        renders_prompts=False,
        keep_alive_caveat="Ollama obeys it from 0.35.0, and the proxy hides the version",
        context_length_fix=(
            "Restart Ollama with OLLAMA_CONTEXT_LENGTH={window}, or configure the proxy "
            "to forward /api."
        ),
    )

    def find_entry(self, name: str) -> responses.ModelListEntry | None:
        entries = self.list_entries()
        return next((entry for entry in entries if is_same_model_name(entry.id, name)), None)

    def describe_model(self, name: str) -> Model:
        is_remote = name.lower().endswith((":cloud", "-cloud"))
        return (
            Model(name, self.traits, is_remote=True) if is_remote else super().describe_model(name)
        )

    def fetch_retention(self, route: Route) -> Retention:
        # The version is unknown, so only the variable is certain to have an effect.
        return super().fetch_retention(route)._replace(is_extendable_by_request=False)

    def measure_context_length(
        self, model: Model, required_length: int, timeout: float
    ) -> int | None:
        """Bisect the common context lengths. Return None if `required_length` fits.

        Ollama can render a prompt without evaluating it, and omits a message that does not fit.
        """

        def is_message_kept(token_count: int) -> bool:
            request = {
                "model": model.name,
                "messages": build_long_conversation(token_count),
                "_debug_render_only": True,
            }
            data = self.send_one_token_request(request, timeout).data
            prompt = str(keypath.get_value(data, ("_debug_info", "rendered_template"), ""))
            return FILLER_TOKEN * _MARKER_TOKENS in prompt

        def is_too_large(context_length: int) -> bool:
            return not is_message_kept(context_length - _TEMPLATE_OVERHEAD_TOKENS)

        # Rendering uses the configured context length, which may exceed the model's maximum.
        if not is_message_kept(_MARKER_TOKENS) or not is_too_large(required_length):
            return None
        index = bisect_left(_COMMON_CONTEXT_LENGTHS, True, key=is_too_large)
        return _COMMON_CONTEXT_LENGTHS[max(index - 1, 0)]
