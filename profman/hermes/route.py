"""`Route` and `Slot`: the URL, credentials and request fields that each slot resolves to."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, Repair, build_error
from profman.fixes.commands import Operation, OptionValue
from profman.fixes.fix import Fix, build_fix, build_repair_fix
from profman.formats import keypath, urls
from profman.hermes import llamacpp, providers, secrets
from profman.hermes.credentials import Credential
from profman.hermes.providers import Provider
from profman.hermes.rules import HermesRules
from profman.hermes.settings import DEFAULT_SOURCE, Source

Role = Literal["main", "delegate", "fallback", "auxiliary", "alternative", "other"]
"""An alternative is an alias, an option of `model_map`, or a fallback of such an option or a task.
The role `other` is for an endpoint in any other section, which only `Profile.endpoints` lists.
"""
AGENT_TASKS = ("review", "background_review", "curator")
"""The auxiliary tasks that run an agent with tools."""
_CHAT_COMPLETIONS_HOSTS = ("api.anthropic.com", "api.openai.com", "api.x.ai")
"""The hosts that also accept chat completions, although Hermes uses another API mode with them."""


class Slot(str):
    """A config section that selects a model. The string value is its display name."""

    role: Role
    section: KeyPath

    @classmethod
    def create(cls, name: str, role: Role, section: KeyPath) -> Slot:
        slot = cls(name)
        slot.role = role
        slot.section = section
        return slot

    @property
    def owner(self) -> Slot:
        """The slot whose agent this slot serves: the delegate or the main slot."""
        return DELEGATE if self.section[0] == "delegation" else MAIN

    def is_fallback_of(self, owner: Slot) -> bool:
        return self.role == "fallback" and self.owner == owner


MAIN = Slot.create("main", "main", ("model",))
DELEGATE = Slot.create("delegate", "delegate", ("delegation",))
MANAGED_ENTRIES: dict[str, KeyPath] = {
    MAIN: ("providers", "profman"),
    DELEGATE: ("providers", "profman-delegate"),
}
"""The provider entries that profman writes, to hold a slot's request fields."""
FALLBACK_ENTRY_PREFIX = "profman-fallback-"


def is_fallback_entry(path: KeyPath) -> bool:
    """Return whether `path` is that of a provider entry that profman wrote for a fallback."""
    return path[:-1] == ("providers",) and str(path[-1]).startswith(FALLBACK_ENTRY_PREFIX)


@dataclass(frozen=True)
class Route:
    """One slot of a profile, resolved as the runtime would resolve it."""

    rules: HermesRules = field(repr=False)
    profile: str
    slot: Slot
    standalone: bool
    model: str = ""
    provider: str = ""
    base_url: str = ""
    check_url: str = ""
    api_key: str = field(default="", repr=False)
    api_mode: str = "chat_completions"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    tls_verify: bool | str = True
    """The path of a CA bundle, or whether to verify TLS certificates against the default CAs."""
    proxy: str = field(default="", repr=False)
    body: dict[str, Any] = field(default_factory=dict)
    context: int | None = None
    timeout: float = 0
    """The runtime's idle timeout in seconds: the minimum of `timeouts_by_path`."""
    timeouts_by_path: dict[KeyPath, float] = field(default_factory=dict, repr=False)
    """Each timeout that applies, by the path of the key that sets it for this model only."""
    probe_timeout: float = 0
    """The timeout of profman's probe requests, in seconds."""
    max_turns: int | None = None
    """None where there is no limit."""
    one_shot_body: dict[str, Any] = field(default_factory=dict)
    """The request fields under `hermes -z`, which may differ from `body`."""
    has_key_command: bool = False
    """Whether the API key is the output of a user-defined command."""
    sources: dict[str, Source] = field(default_factory=dict)
    url_reference: str = field(default="", repr=False)
    """The URL before variable expansion."""
    key_reference: str = field(default="", repr=False)
    """The API key before variable expansion, typically `${NAME}`."""
    credentials: tuple[Credential, ...] = ()
    resolution_errors: tuple[Finding, ...] = ()
    llamacpp_status: llamacpp.Status | None = None
    """For `provider: llamacpp`, how the server was located."""
    secret_source: str = ""
    """The section of `secrets` that may supply a variable which the route needs."""
    is_inactive: bool = False
    """Whether `delegation.backend` replaces this slot."""

    def get_source(self, name: str) -> Source:
        """Return the source of the value `name`, or an empty `Source` if it has none."""
        return self.sources.get(name, Source())

    def is_explicit(self, name: str) -> bool:
        """Return whether the profile sets the value `name`, overriding Hermes's default."""
        return self.sources.get(name, DEFAULT_SOURCE) != DEFAULT_SOURCE

    @property
    def misdirected_credentials(self) -> list[Credential]:
        """The credentials that are scoped to another server. profman never sends them."""
        return [credential for credential in self.credentials if credential.is_misdirected]

    @property
    def is_api_key_misdirected(self) -> bool:
        return any(credential.value == self.api_key for credential in self.misdirected_credentials)

    @property
    def built_in_provider(self) -> Provider | None:
        return self.rules.providers.get(self.provider)

    @property
    def is_hosted(self) -> bool:
        """Whether a vendor hosts the model."""
        if self.provider in (providers.CUSTOM, "lmstudio", "auto") and self.base_url:
            return self.rules.providers.is_vendor(self.base_url)
        return bool(self.model or self.base_url)

    @property
    def may_charge(self) -> bool:
        """Whether requests may be billed: the route is hosted, or has a public URL and an API key."""
        return self.is_hosted or (self.has_key and not urls.is_private(self.check_url))

    @property
    def has_key(self) -> bool:
        return self.api_key not in ("", *providers.PLACEHOLDERS)

    @property
    def supports_extra_body(self) -> bool:
        """Whether Hermes sends an entry's `extra_body`: only to a custom chat completions URL."""
        return self.provider == providers.CUSTOM and self.api_mode == "chat_completions"

    @property
    def is_discovered(self) -> bool:
        """Whether Hermes discovers the server, so that the config contains no URL or API key."""
        return self.llamacpp_status is not None

    @property
    def server_options(self) -> dict[str, str]:
        """The route options that select this route's server for another slot or model."""
        if self.is_discovered:
            return {"provider": providers.MANAGED}
        options = {}
        if self.built_in_provider:
            options["provider"] = self.provider
        if self.url_reference:
            options["base_url"] = self.url_reference
        return options

    @property
    def runs_agent(self) -> bool:
        if self.slot.role == "other":
            return False
        return self.slot.section[0] != "auxiliary" or self.slot.section[1] in AGENT_TASKS

    @property
    def allows_small_context(self) -> bool:
        """Whether Hermes accepts any explicit context length, as 1.0 does for LM Studio."""
        return self.provider == "lmstudio" and not self.rules.is_legacy

    @property
    def min_context_length(self) -> int:
        """The minimum context length that Hermes requires of this slot, or 0 if it has none."""
        has_minimum = self.runs_agent or self.slot.section[:2] == ("auxiliary", "compression")
        if self.standalone or self.slot.role == "other" or not has_minimum:
            return 0
        if self.allows_small_context and self.context:
            return min(self.context, self.rules.min_context_length)
        return self.rules.min_context_length

    @property
    def required_context_length(self) -> int:
        return max(self.min_context_length, self.context or 0)

    @property
    def max_tokens(self) -> int | None:
        value = self.body.get("max_tokens")
        return value if type(value) is int and value > 0 else None

    @property
    def explicit_max_tokens(self) -> int | None:
        """`max_tokens` if the profile sets it, or None if it is Hermes's default."""
        return self.max_tokens if self.is_explicit("max_tokens") else None

    @property
    def effort(self) -> str | None:
        """The reasoning effort if the profile sets it, or None if it is Hermes's default."""
        effort = self.body.get("reasoning_effort")
        return effort if isinstance(effort, str) and self.is_explicit("reasoning_effort") else None

    @property
    def num_ctx(self) -> int | None:
        value = keypath.get_value(self.body, ("options", "num_ctx"))
        return value if type(value) is int else None

    @property
    def has_sufficient_num_ctx(self) -> bool:
        """Whether `model.ollama_num_ctx` is sent and is at least `min_context_length`."""
        is_explicit = self.get_source("options").path == ("model", "ollama_num_ctx")
        return is_explicit and (self.num_ctx or 0) >= self.min_context_length

    @property
    def endpoint_identity(self) -> tuple[str, ...]:
        return self.model, self.provider, self.check_url, self.api_key, self.api_mode

    @property
    def probe_skip_reason(self) -> str:
        """The reason why profman cannot probe this route, or an empty string if it can."""
        if self.has_key_command:
            return f"the API key is supplied by {self.get_source('api_key')}, which profman does not run"
        if self.is_inactive:
            return "delegation.backend overrides this slot"
        if self.secret_source:
            return f"the route requires a variable from {self.secret_source}, which profman does not run"
        if self.llamacpp_status == "stopped":
            return (
                "Hermes's managed llama.cpp server is not running; a chat starts the server "
                "if its engine is installed"
            )
        if self.provider not in (providers.CUSTOM, "auto"):
            provider = self.built_in_provider
            if not provider or not provider.key_variables:
                return f"profman cannot authenticate with the provider {self.provider}"
            if not self.api_key:
                return f"no API key for {self.provider} is set in .env or the shell"
        if not urls.parse_origin(self.check_url):
            return "the route has no valid server URL"
        accepts_chat_completions = urls.get_host(self.check_url) in _CHAT_COMPLETIONS_HOSTS
        if self.api_mode != "chat_completions" and not accepts_chat_completions:
            return f"profman cannot send requests in the API mode {self.api_mode}"
        return ""

    def add_default_fix(self, finding: Finding) -> Finding:
        """Return `finding`, with a fix that sets this slot's model and URL if it has no fix."""
        return replace(finding, fix=finding.fix or self.build_fix(model="MODEL", base_url="URL"))

    def build_key_leak_finding(self, credential: Credential) -> Finding:
        """Return the `key-leak` error for `credential`, which is scoped to another server."""
        message = (
            f"Hermes would send {credential.source} to {urls.format_origin(self.base_url)}, "
            f"but the credential is scoped to {' and '.join(credential.allowed_servers)}."
        )
        api_key_path = (*self.slot.section, "api_key")
        repair = None
        fix: str
        if credential.is_inherited and credential.value == self.api_key:
            message = f"{keypath.format_key_path(api_key_path)} is not set. {message}"
            fix = build_repair_fix(self.profile)
            repair = Repair(values_to_set={api_key_path: providers.NO_KEY})
        elif credential.is_inherited:
            command = build_fix(Operation.CONFIG_EDIT, profile=self.profile)
            fix = Fix(
                t"Move the credential to the extra_headers of a provider entry, which are sent only "
                t"to that entry's URL, or remove it: {command}"
            )
        elif credential.value == self.api_key and self.slot in (MAIN, DELEGATE):
            fix = self.build_fix(base_url=secrets.mask_text(self.base_url), ask_key=True)
        else:
            command = build_fix(Operation.CONFIG_SET, credential.source.key, profile=self.profile)
            fix = Fix(
                t"Set the API key for this server: add --ask-key where `config set` changes the URL, "
                t"or export the variable that a fleet names. If the URL is saved already: {command}"
            )
        return build_error(FindingCode.KEY_LEAK, message, fix, repair).with_location(
            self.profile, self.slot
        )

    def build_fix(self, **options: OptionValue) -> Fix:
        """Return the fix that sets `options` on this slot, or opens the editor if no command can."""
        if self.slot == MAIN:
            return build_fix(Operation.ROUTE_SET, profile=self.profile, **options)
        if self.slot == DELEGATE:
            return build_fix(Operation.DELEGATE_SET, profile=self.profile, **options)
        if self.slot.role == "auxiliary" and "model" in options:
            task = self.slot.section[-1]
            return build_fix(Operation.AUX_SET, task, profile=self.profile, **options)
        if self.slot.role == "fallback" and "max_tokens" in options and not self.rules.is_legacy:
            return self.build_fallback_fix(**options)
        return build_fix(Operation.CONFIG_EDIT, profile=self.profile)

    def build_fallback_fix(self, **options: OptionValue) -> Fix:
        """Return the command that adds this fallback again, which sets `options` on it."""
        selection = self._chain_options | {"model": self.model}
        selection["base_url"] = secrets.mask_text(self.url_reference)
        return build_fix(Operation.FALLBACK_ADD, profile=self.profile, **selection, **options)

    def build_clear_fallbacks_fix(self) -> Fix:
        """Return the command that removes the chain of fallbacks that contains this route."""
        return build_fix(Operation.FALLBACK_CLEAR, profile=self.profile, **self._chain_options)

    @property
    def _chain_options(self) -> dict[str, OptionValue]:
        return {"for": str(DELEGATE)} if self.slot.owner == DELEGATE else {}

    def build_timeout_fix(self, seconds: int) -> Fix:
        """Return the fix that sets this slot's shortest timeout to `seconds`."""
        if self.slot in (MAIN, DELEGATE):
            return self.build_fix(timeout=seconds)
        key = keypath.format_key_path(
            min(self.timeouts_by_path, key=self.timeouts_by_path.__getitem__)
        )
        return build_fix(Operation.CONFIG_SET, key, str(seconds), profile=self.profile)
