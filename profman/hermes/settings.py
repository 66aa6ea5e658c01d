"""A profile's config as Hermes reads it, with variables expanded and key aliases resolved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.formats import keypath, urls
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes import providers
from profman.hermes.llamacpp import LlamaCppLocator
from profman.hermes.rules import HermesRules

MODEL_FIELD_PATHS: dict[str, tuple[KeyPath, ...]] = {
    "default": (("model", "default"), ("model", "model"), ("model", "name")),
    "provider": (("model", "provider"), ("provider",)),
    "base_url": (("model", "base_url"), ("base_url",), ("api_base",), ("model", "api_base")),
    "api_key": (("model", "api_key"), ("model", "api")),
    "context_length": (("model", "context_length"), ("context_length",)),
}
"""The paths from which Hermes reads each field of `model`, in order of precedence."""

_NESTED_MODEL_FIELD_PATHS: dict[str, tuple[KeyPath, ...]] = {
    "default": (("model", "default", "model"), ("model", "default", "default")),
    "provider": (("model", "provider"), ("model", "default", "provider")),
}
"""The paths that Hermes 1.0 reads instead if `model.default` is a mapping."""

URL_FIELDS = ("base_url", "url", "api", "baseUrl")


class Source(NamedTuple):
    """The origin of a value: a config key, a variable or Hermes itself. Falsy if empty."""

    path: KeyPath = ()
    variable: str = ""
    location: str = ""

    def __bool__(self) -> bool:
        return any(self)

    def __str__(self) -> str:
        if self.variable:
            return f"{self.variable} in {self.location}"
        return self.location or self.key

    @property
    def key(self) -> str:
        """The variable name or dotted key path, as `config set` accepts it."""
        return self.variable or keypath.format_key_path(self.path)

    @property
    def is_in_extra_body(self) -> bool:
        return "extra_body" in self.path


DEFAULT_SOURCE = Source(location="default")


class SourcedValue(NamedTuple):
    """A config value with its source. Falsy if unset."""

    value: Any = None
    source: Source = Source()
    raw_value: Any = None
    """The value before its variables were expanded."""

    def __bool__(self) -> bool:
        value = self.value
        return value is not None and value != ""

    @property
    def text(self) -> str:
        value = self.value
        if value is None or isinstance(value, (dict, list)):
            return ""
        return str(value).strip()

    @property
    def mapping(self) -> dict[Any, Any]:
        return self.value if isinstance(self.value, dict) else {}

    def to_positive_number(self, number_type: type = int) -> SourcedValue:
        """Return this value as a `number_type`, or an unset value unless it is a positive number."""
        if self.value is None:
            return UNSET
        try:
            number = number_type(self.value)
        except TypeError, ValueError, OverflowError:
            return UNSET
        if number > 0 and self.value is not True:
            return self._replace(value=number)
        return UNSET


UNSET = SourcedValue()


class ProviderEntry(NamedTuple):
    """An item of `providers` or `custom_providers` that has a URL."""

    path: KeyPath
    names: frozenset[str]
    url: str
    model: str
    model_names: frozenset[str]

    def has_model(self, model: str) -> bool:
        """Return whether `model` is the entry's default model, or is listed under `models`."""
        return model.lower() in {self.model.lower(), *self.model_names}


@dataclass(frozen=True)
class Settings:
    """Read access to a profile's config and variables, under the `rules` of one Hermes version."""

    rules: HermesRules
    name: str
    config: dict[Any, Any]
    dotenv: Mapping[str, str]
    environ: Mapping[str, str]
    standalone: bool
    check_urls: Mapping[str, str]
    key_hosts: Mapping[str, list[str]]
    """The servers to which each API key is scoped, by the key's fingerprint."""
    local_only: bool = False
    llamacpp: LlamaCppLocator = field(default_factory=LlamaCppLocator)

    def get_variable(self, name: str) -> SourcedValue:
        """Return the variable `name` from `.env`, or else from the process environment."""
        is_in_dotenv = name in self.dotenv
        value = self.dotenv[name] if is_in_dotenv else self.environ.get(name)
        if value is None:
            return UNSET
        source = Source((), name, ".env" if is_in_dotenv else "the shell")
        return SourcedValue(value.strip(), source, f"${{{name}}}")

    def expand_variables(self, value: Any) -> Any:
        """Return `value` with `${NAME}` expanded recursively. An unset variable stays as it is."""
        if isinstance(value, str):
            return VARIABLE_REFERENCE.sub(self._expand_reference, value) if "${" in value else value
        if isinstance(value, dict):
            return {key: self.expand_variables(item) for key, item in value.items()}
        return [self.expand_variables(item) for item in value] if isinstance(value, list) else value

    def _expand_reference(self, reference: re.Match[str]) -> str:
        raw_reference, name = reference[0], reference[1]
        if raw_reference != f"${{{name}}}" and self.rules.is_legacy:
            return raw_reference
        return self.dotenv.get(name, self.environ.get(name, raw_reference))

    def find_secret_source(self, variable: str) -> str:
        """Return the enabled section of `secrets` that may supply `variable` when Hermes starts."""
        for name, source in self.get_secret_sources().items():
            mapped = source.get("env")
            if not isinstance(mapped, dict) or variable in mapped:
                return f"secrets.{name}"
        return ""

    def get_secret_sources(self) -> dict[Any, dict[Any, Any]]:
        """Return the enabled sections of `secrets` by name, without expanding variables."""
        sources = self.config.get("secrets")
        if self.standalone or not isinstance(sources, dict):
            return {}
        return {
            name: source
            for name, source in sources.items()
            if isinstance(source, dict) and source.get("enabled") is True
        }

    @property
    def config_version(self) -> int:
        return self.get_value("_config_version").to_positive_number().value or 0

    def get_value(self, *path: Any) -> SourcedValue:
        """Return the expanded value at `path`, or an unset value if it is missing or empty."""
        raw_value = keypath.get_value(self.config, path)
        if raw_value is None or raw_value == "":
            return UNSET
        return SourcedValue(self.expand_variables(raw_value), Source(path), raw_value)

    def get_first_value(self, section: KeyPath, *names: str) -> SourcedValue:
        """Return the value of the first of the keys `names` that is set in `section`."""
        for name in names:
            if value := self.get_value(*section, name):
                return value
        return UNSET

    def get_model_field(self, name: str) -> SourcedValue:
        """Return the field `name` of the `model` section, or of the first alias that is set."""
        if name == "default" and isinstance(self.config.get("model"), str):
            return self.get_value("model")
        paths = MODEL_FIELD_PATHS.get(name, (("model", name),))
        default = keypath.get_value(self.config, ("model", "default"))
        if default and isinstance(default, dict) and not self.rules.is_legacy:
            paths = _NESTED_MODEL_FIELD_PATHS.get(name, paths)
        for path in paths:
            if value := self.get_value(*path):
                return value
        return UNSET

    @cached_property
    def entries(self) -> list[ProviderEntry]:
        """Every provider entry, in the order in which Hermes matches them by URL."""
        entry_list = self.config.get("custom_providers")
        entries_by_name = self.config.get("providers")
        paths: list[KeyPath] = []
        if isinstance(entry_list, list):
            paths += [("custom_providers", index) for index in range(len(entry_list))]
        if isinstance(entries_by_name, dict):
            paths += [("providers", name) for name in entries_by_name]
        return [entry for path in paths if (entry := self._parse_entry(path))]

    def _parse_entry(self, path: KeyPath) -> ProviderEntry | None:
        url = self.get_first_value(path, *URL_FIELDS).text
        names = [self.get_value(*path, "name").text, str(path[1]) if path[0] == "providers" else ""]
        if not url or not any(names):
            return None
        return ProviderEntry(
            path,
            frozenset(name.lower().replace(" ", "-") for name in names if name),
            url.rstrip("/"),
            self.get_first_value(path, "model", "default_model", "defaultModel").text,
            frozenset(name.lower() for name in self._get_model_paths(path)),
        )

    def _get_model_paths(self, entry_path: KeyPath) -> dict[str, KeyPath]:
        """Return the path of each item under `models` of the entry, by model name."""
        path = (*entry_path, "models")
        models = keypath.get_value(self.config, path)
        if isinstance(models, dict):
            return {str(name): (*path, name) for name in models}
        if not isinstance(models, list):
            return {}
        items = [(*path, index) for index in range(len(models))]
        return {
            self.get_value(*item).text or self.get_first_value(item, "id", "name").text: item
            for item in items
        }

    def find_entry_by_name(self, provider: str) -> ProviderEntry | None:
        """Return the entry that `provider` selects. `providers` precedes `custom_providers`."""
        if provider in self.rules.providers or provider == "auto":
            return None
        name = provider.removeprefix("custom:").replace(" ", "-")
        matches = [entry for entry in self.entries if name in entry.names]
        return min(matches, key=lambda entry: entry.path[0] != "providers", default=None)

    def list_entries_by_url(self, url: str) -> list[ProviderEntry]:
        """Return the entries at `url`. Hermes compares strings, so localhost is not 127.0.0.1."""
        is_malformed = not isinstance(self.config.get("custom_providers"), list | None)
        if is_malformed and self.rules.is_legacy:
            return []  # Hermes 0.19 then matches no entry, not even one under `providers`
        return [entry for entry in self.entries if entry.url == url.rstrip("/")]

    def find_extra_body_entry(self, url: str, model: str) -> ProviderEntry | None:
        """Return the entry at `url` whose `extra_body` Hermes sends for `model`, if any."""
        entries = [
            entry
            for entry in self.list_entries_by_url(url)
            if self.get_value(*entry.path, "extra_body").mapping
        ]
        for entry in entries:
            if entry.model and entry.has_model(model):
                return entry
        return next((entry for entry in entries if not entry.model), None)

    def get_model_setting(self, url: str, model: str, name: str) -> SourcedValue:
        """Return the key `name` of `model` from the first entry at `url` that sets it."""
        for entry in self.list_entries_by_url(url):
            path = self._get_model_paths(entry.path).get(model)
            if path and self.get_value(*path, name):
                return self.get_value(*path, name)
        return UNSET

    def find_context_length_path(self, url: str, model: str) -> KeyPath | None:
        return (
            self.get_model_setting(url, model, "context_length").to_positive_number().source.path
            or None
        )

    def get_pooled_key(self, url: str, named_entry: ProviderEntry | None = None) -> SourcedValue:
        """Return the API key in Hermes's credential pool for `url`, which precedes other keys.

        `named_entry` is the entry that the slot selects by name, if any.
        """
        first_entry = next(iter(self.list_entries_by_url(url)), None)
        entry = named_entry or first_entry
        if entry is None:
            return UNSET
        has_entry_list = isinstance(self.config.get("custom_providers"), list)
        if has_entry_list and entry.path[0] != "custom_providers":
            return UNSET
        entry_key = self.get_first_value(entry.path, "api_key", "apiKey")
        if entry_key and (self.rules.is_legacy or providers.is_usable_key(entry_key.text)):
            return entry_key
        main_url = self.get_model_field("base_url").text.rstrip("/")
        is_custom = self.get_model_field("provider").text.lower() == providers.CUSTOM
        if is_custom and entry is first_entry and main_url == entry.url:
            return self.get_model_field("api_key")
        return UNSET

    def select_api_key(self, url: str, *explicit_keys: SourcedValue) -> SourcedValue:
        """Return the first usable key in `explicit_keys` or in the variables for `url`'s host."""
        candidates = (
            *explicit_keys,
            *map(self.get_variable, providers.list_host_key_variables(url)),
        )
        return next(
            (key for key in candidates if providers.is_usable_key(key.text)), SourcedValue()
        )

    def get_check_url(self, url: str) -> str:
        """Return the URL that profman uses to probe the server that the runtime accesses at `url`."""
        for runtime_url, check_url in self.check_urls.items():
            if runtime_url == url or urls.is_same_server(runtime_url, url):
                return check_url
        return url
