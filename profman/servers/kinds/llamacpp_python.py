"""The server of llama-cpp-python, whose default context length is 2048 tokens."""

import re

from profman.facts import Model, ServerTraits
from profman.servers import responses
from profman.servers.server import FILLER_TOKEN, Server

_OVERSIZED_PROMPT_TOKENS = 1_100_000


class LlamaCppPython(Server):
    """A llama-cpp-python server, which serves its first model for an unlisted name."""

    owned_by = "me"
    traits = ServerTraits(
        "llama-cpp-python",
        context_length_fix="Restart llama-cpp-python with --n_ctx {window}.",
        tools_fix="Restart llama-cpp-python with a model whose template renders tools, or use llama-server --jinja.",
        counts_tool_tokens=True,
        keeps_models_loaded=True,
        caches_one_prompt=True,
    )

    def describe_unlisted_model(self, name: str) -> Model:
        default_entry: responses.ModelListEntry = next(iter((self.listed_models or {}).values()))
        return Model(name, self.traits, notes=(self.create_name_ignored_note(name, default_entry),))

    def measure_context_length(
        self, model: Model, required_length: int, timeout: float
    ) -> int | None:
        """Read the context length from the error for an oversized prompt, which is only tokenized."""
        messages = [{"role": "user", "content": FILLER_TOKEN * _OVERSIZED_PROMPT_TOKENS}]
        response = self.send_one_token_request({"model": model.name, "messages": messages}, timeout)
        match = re.search(r"maximum context length is (\d+)", response.text)
        return int(match[1]) if match else None
