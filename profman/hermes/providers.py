"""The provider types, and what Hermes infers from a URL: its API mode and key variables."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from profman.formats import urls


class Provider(NamedTuple):
    """A built-in provider: its default URL, and the variables for its API key and URL."""

    url: str
    key_variables: tuple[str, ...] = ()
    """Empty where Hermes authenticates without an API key. profman cannot probe such a provider."""
    url_variable: str = ""


CUSTOM = "custom"
NO_KEY = "no-key-required"
LM_STUDIO_NO_KEY = "dummy-lm-api-key"
PLACEHOLDERS = (NO_KEY, LM_STUDIO_NO_KEY)


API_MODES = (
    "chat_completions",
    "anthropic_messages",
    "codex_responses",
    "bedrock_converse",
    "codex_app_server",
)

API_MODE_ALIASES = {
    **dict.fromkeys(("openai", "openai_chat", "chat-completions"), "chat_completions"),
    **dict.fromkeys(("anthropic", "anthropic-messages", "messages"), "anthropic_messages"),
    **dict.fromkeys(("responses", "openai_responses"), "codex_responses"),
    "bedrock": "bedrock_converse",
}
MANAGED = "llamacpp"
"""The provider name of the llama.cpp server that Hermes 1.0 starts and supervises."""
MANAGED_NAMES = (MANAGED, "llama.cpp", "llama-cpp")

_OTHER_PAID_HOSTS = (
    *("groq.com", "together.xyz", "together.ai", "mistral.ai", "cerebras.ai", "perplexity.ai"),
    *("azure.com", "googleapis.com", "amazonaws.com", "sambanova.ai", "cohere.ai", "kimi.com"),
)
_VENDOR_DOMAIN_GROUPS = (
    ("z.ai", "bigmodel.cn"),
    ("moonshot.ai", "moonshot.cn", "kimi.com"),
    ("minimax.io", "minimaxi.com"),
    ("stepfun.ai", "stepfun.com"),
)
_MIN_KEY_LENGTH = 4
_EXAMPLE_KEYS = (
    "changeme your_api_key your_api_key_here your-api-key placeholder example dummy null none"
)


class ProviderRegistry(dict[str, Provider]):
    """The built-in providers by name, in the order in which Hermes looks for a key."""

    def __init__(self, providers: Any, aliases: dict[str, str] | None = None) -> None:
        super().__init__(providers)
        self.aliases = aliases or {}

    @cached_property
    def _hosts(self) -> list[str]:
        return [
            urls.get_host(provider.url)
            for name, provider in self.items()
            if provider.url and name != "lmstudio"
        ]

    @cached_property
    def key_variables(self) -> frozenset[str]:
        """The variables that hold the API key of any of the providers."""
        return frozenset(name for provider in self.values() for name in provider.key_variables)

    def get_canonical_name(self, name: str) -> str:
        """Return the provider name of which `name` is an alias, or else `name`."""
        return self.aliases.get(name, name)

    def is_vendor(self, url: str) -> bool:
        """Return whether the host of `url` belongs to a known paid provider."""
        return urls.is_in_domain(url, *self._hosts, *_OTHER_PAID_HOSTS)

    def is_same_vendor(self, provider_url: str, url: str) -> bool:
        """Return whether `url` is an HTTPS URL of the vendor of `provider_url`.

        A vendor may have a host for each region or plan.
        """
        if not url.startswith("https:") or not urls.is_in_domain(provider_url, *self._hosts):
            return False
        domain = ".".join(urls.get_host(provider_url).split(".")[-2:])
        for domains in _VENDOR_DOMAIN_GROUPS:
            if domain in domains:
                return urls.is_in_domain(url, *domains)
        return urls.is_in_domain(url, domain)


def is_usable_key(value: str) -> bool:
    return len(value) >= _MIN_KEY_LENGTH and value.lower() not in _EXAMPLE_KEYS.split()


def infer_api_mode(url: str) -> str:
    """Return the API mode that Hermes infers from `url`, or an empty string."""
    if urls.get_host(url) in ("api.x.ai", "api.openai.com"):
        return "codex_responses"
    if urls.get_host(url) == "api.anthropic.com" or urls.get_server_root(url).endswith(
        "/anthropic"
    ):
        return "anthropic_messages"
    return ""


@lru_cache(maxsize=1024)
def list_host_key_variables(url: str) -> tuple[str, ...]:
    """Return the variables that Hermes reads an API key from if the custom `url` has none."""
    if urls.is_in_domain(url, "openrouter.ai"):
        return ("OPENROUTER_API_KEY", "OPENAI_API_KEY")
    if urls.is_in_domain(url, "openai.com", "openai.azure.com"):
        return ("OPENAI_API_KEY",)
    if urls.is_in_domain(url, "ollama.com"):
        return ("OLLAMA_API_KEY",)
    labels = urls.get_host(url).removeprefix("api.").removeprefix("www.").split(".")
    is_domain = len(labels) >= 2 and labels[-1].isalpha()
    if not is_domain or labels[-2] in ("openai", "openrouter", "ollama"):
        return ()
    return (labels[-2].replace("-", "_").upper() + "_API_KEY",)
