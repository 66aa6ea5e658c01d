"""Version-specific behaviour of Hermes: that of 1.0, optionally with the overlay for 0.19."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.hermes.config_schema import KeySchema
from profman.hermes.providers import ProviderRegistry

Tables = Mapping[str, Mapping[str, Any]]
_DEFAULT_CONTEXT_LENGTH = 65_536


class IgnoredKey(NamedTuple):
    """A commonly set config key that Hermes does not read."""

    replacement: str = ""
    """The key that has the intended effect."""
    setting_name: str = ""
    """The name of the setting whose flag has the intended effect."""
    is_misplaced: bool = False
    """Whether Hermes reads the same name in another section."""


class HermesDefaults(NamedTuple):
    """Hermes's default values for the keys that a profile leaves unset. None means no limit."""

    config_version: int
    max_tokens: int | None
    max_turns: int | None
    delegate_turns: int | None
    effort: str
    ca_bundle_variables: tuple[str, ...]
    """The variables that may hold the path of a CA bundle, in order of precedence."""


BASELINE_DEFAULTS = HermesDefaults(
    config_version=59,
    max_tokens=None,
    max_turns=None,
    delegate_turns=None,
    effort="medium",
    ca_bundle_variables=("SSL_CERT_FILE",),
)
LEGACY_DEFAULTS = HermesDefaults(
    config_version=33,
    max_tokens=65_536,
    max_turns=90,
    delegate_turns=50,
    effort="",
    ca_bundle_variables=(
        "HERMES_CA_BUNDLE",
        "SSL_CERT_FILE",
        "REQUESTS_CA_BUNDLE",
        "CURL_CA_BUNDLE",
    ),
)


@dataclass(frozen=True, eq=False)
class CapabilityCatalog:
    """The keys, platforms and toolsets of one Hermes version and of a profile's plugins."""

    tables: Tables = field(repr=False)
    create_key_tree: Callable[[Tables], KeySchema]

    @cached_property
    def keys(self) -> KeySchema:
        return self.create_key_tree(self.tables)


@dataclass(frozen=True, eq=False)
class HermesRules:
    """The defaults, providers, keys and features of one Hermes version."""

    version: str
    is_legacy: bool
    """Whether the overlay for Hermes 0.19 applies. Otherwise the rules are those of 1.0."""
    defaults: HermesDefaults
    providers: ProviderRegistry
    default_toolsets: tuple[str, ...]
    prompt_sizes: Mapping[str, Mapping[str, int]]
    """Sizes in characters: `text` by fixed part, `toolset_text` by toolset, and `tools` by tool."""
    hook_events: tuple[str, ...]
    task_timeouts: Mapping[str, float]
    """The default timeout of each auxiliary task, in seconds."""
    file_lists: Mapping[str, frozenset[str]]
    """Hermes's lists of case-folded paths in a profile, such as `credential_paths`."""
    load_catalog: Callable[[], CapabilityCatalog]
    """Called on first use, since most commands need not read a profile's plugins."""
    ignored_keys: Mapping[str, IgnoredKey]
    """By a regex for the dotted path. Each contains its top-level key, so few need compiling."""
    stock_personas: tuple[str, ...]
    persona_triggers: tuple[str, ...]
    min_context_length: int = 64_000
    """The minimum context length with which Hermes starts."""
    isolates_delegate_key: bool = False
    """Whether the parent's API key is not sent to a delegate on another origin."""
    is_untested: bool = False
    """Whether the tests were never run on this build, so that a change must be rehearsed."""
    is_ahead: bool = False
    """Whether the installed code has changes since the release `version`."""
    is_later_release: bool = False
    """Whether `version` was released after the baseline."""
    is_assumed: bool = False
    """Whether no Hermes was found, so that `version` is only the baseline."""
    installed_plugins: frozenset[str] = frozenset()
    """The names of the plugins in the profile's directory, whether they are enabled or not."""

    @property
    def default_context_length(self) -> int:
        return max(_DEFAULT_CONTEXT_LENGTH, self.min_context_length)

    @property
    def description(self) -> str:
        if self.is_assumed:
            return f"Hermes {self.version}, since no installation was found"
        if self.is_ahead:
            return f"a build newer than Hermes {self.version}, which profman was not tested on"
        if self.is_later_release:
            return f"Hermes {self.version}, which is newer than any that profman was tested on"
        if self.is_untested:
            return f"Hermes {self.version}, which profman was not tested on"
        return f"Hermes {self.version}"

    @cached_property
    def catalog(self) -> CapabilityCatalog:
        return self.load_catalog()

    @property
    def keys(self) -> KeySchema:
        return self.catalog.keys

    @cached_property
    def platforms(self) -> tuple[str, ...]:
        return tuple(self.catalog.tables["platforms"])

    @property
    def toolsets(self) -> Mapping[str, Sequence[str]]:
        """The tool names of each toolset, by toolset name."""
        return self.catalog.tables["toolsets"]

    @property
    def default_deferred_tools(self) -> Sequence[str]:
        """The default of `tools.tool_search.defer`."""
        names: Sequence[str] = self.catalog.tables["defaults"].get("tools.tool_search.defer") or ()
        return names

    def find_ignored_key(self, path: KeyPath) -> IgnoredKey | None:
        """Return the `IgnoredKey` that matches `path`, or None if none does or Hermes reads it."""
        key = self.keys.lookup_exact_key(path)
        if key and not key.is_only_documented:
            return None
        dotted_path = ".".join(map(str, path))
        for pattern, ignored_key in self.ignored_keys.items():
            if str(path[0]) in pattern and re.fullmatch(pattern, dotted_path):
                return ignored_key
        return None
