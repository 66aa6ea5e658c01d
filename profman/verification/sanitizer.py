"""Sanitize a profile for a trace: replace its servers with recorders and its secrets with markers."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.formats import envfile, keypath, urls, yamldump
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.secrettext import is_secret_name
from profman.hermes import channels, secrets, toolsets
from profman.hermes.layout import CONFIG, DEFAULT, DOTENV, SOUL
from profman.hermes.providers import MANAGED_NAMES
from profman.profile import Profile

# Only keys that affect a request are copied, so a section from a newer Hermes cannot run code.
_COPIED_KEYS = (
    *("_config_version", "model", "provider", "base_url", "api_base", "context_length"),
    *("providers", "custom_providers", "fallback_providers", "fallback_model", "delegation"),
    *("agent", "max_turns", "toolsets", "platform_toolsets", "known_builtin_toolsets", "tools"),
    *("compression", "memory", "skills", "model_overrides"),
)
_PROMPT_PATHS = (
    *[
        (name,)
        for name in ("timezone", "context_file_max_chars", "platform_hints", "personalities")
    ],
    *[(name,) for name in ("web", "code_execution", "image_gen", "video_gen", "tts", "nous")],
    ("auxiliary", "vision"),
    ("browser", "backend"),
    ("browser", "cloud_provider"),
    ("display", "personality"),
    ("terminal", "timeout"),
)
"""Further keys that affect the text of the prompt or which tools are available, and start nothing."""
_PROMPT_VARIABLES = ("HERMES_TIMEZONE", "TERMINAL_TIMEOUT", "TERMINAL_MAX_FOREGROUND_TIMEOUT")
_PROMPT_PROBE = ("agent", "environment_probe")
_SKILL_DIRECTORIES = ("skills", "external_dirs")
_CONFIG_OVERRIDES: dict[KeyPath, Any] = {
    ("auxiliary", "title_generation", "enabled"): False,
    ("model_catalog", "enabled"): False,
    ("updates", "check"): False,
    ("security", "tirith_enabled"): False,
    ("curator", "enabled"): False,
    ("agent", "auto_recovery_cycles"): 0,
    _PROMPT_PROBE: False,
}
_GATEWAY_OVERRIDES: dict[KeyPath, Any] = {
    ("gateway", "multiplex_profiles"): True,
    ("kanban", "dispatch_in_gateway"): False,
    ("agent", "gateway_startup_warmup_timeout"): 0,
}
_TIMEOUT_KEY = re.compile(r"timeout|_seconds$|_lifetime$")
_TIMEOUT_SECONDS = 600
_REQUEST_DATA_KEYS = {"extra_body", "request_overrides", "extra_headers", "default_headers"}
_LLAMACPP_URL = "http://llama-server/v1"
_SIDE_EFFECT_KEY = re.compile(r"(^|_)(cmd|command|args|shell|file|dirs?|runtime)$|^ssl_")
_ROUTING_VARIABLES = (
    *("CUSTOM_BASE_URL", "HERMES_MAX_TOKENS", "HERMES_EPHEMERAL_SYSTEM_PROMPT"),
    *("HERMES_INFERENCE_PROVIDER", "HERMES_INFERENCE_MODEL"),
)
_URL_ORIGIN = re.compile(r"(?i)\bhttps?://[^/\s]+")
_DISABLED_SECTION_LABELS = {"hooks": "hooks", "mcp_servers": "MCP servers", "plugins": "plugins"}


class SanitizedProfile(NamedTuple):
    """A copy of a profile that is safe to run, with the mappings back to the original."""

    profile: Profile
    markers: dict[str, str]
    """Maps each marker to the config key or variable whose secret it replaces."""
    server_origins: dict[str, str]
    """Maps each recorder's origin to the origin of the server that it replaces."""
    disabled_features: list[str]
    """The labels of the features that the copy omits."""
    redact_secrets: Callable[[str], str]


def build_idle_config() -> bytes:
    """Return the config of a scratch root, which names no model and starts no background work."""
    config: dict[Any, Any] = {}
    for path, value in (_CONFIG_OVERRIDES | _GATEWAY_OVERRIDES).items():
        keypath.set_value(config, path, value)
    return (yamldump.dump_yaml(config) + "\n").encode()


def sanitize_profile(
    profile: Profile, start_recorder: Callable[[], str] | None, *, keeps_prompt: bool = False
) -> SanitizedProfile:
    """Return a copy of `profile` with no secret, real server URL or external command.

    `start_recorder` returns the origin that replaces one server. If it is None, the origins are
    placeholders. With `keeps_prompt`, the copy also has every setting that only affects the prompt.
    """
    placeholders = (f"http://recorder-{index}.invalid" for index in count())
    sanitizer = _ProfileSanitizer(profile, start_recorder or placeholders.__next__)
    config = {
        name: keypath.copy_data(profile.config[name])
        for name in _COPIED_KEYS
        if name in profile.config
    }
    if keeps_prompt:
        _copy_prompt_settings(profile, config)
        prompt_variables = _list_prompt_variables(profile)
        overrides = _build_prompt_overrides(profile)
    else:
        _extend_timeouts(config)
        prompt_variables = []
        overrides = _CONFIG_OVERRIDES
    disabled_features = [
        label for name, label in _DISABLED_SECTION_LABELS.items() if _is_enabled(profile, name)
    ]
    if not profile.rules.is_legacy:
        disabled_features += _redirect_llamacpp(profile, config)
    disabled_features += _remove_external_code(config)
    variable_names = _list_required_variables(profile, config) + prompt_variables
    variables = {name: sanitizer.sanitize_variable(name) for name in variable_names}
    variables |= _build_redirect_variables(profile, sanitizer)
    for path, value in list(keypath.list_leaves(config)):
        keypath.set_value(config, path, sanitizer.sanitize_value(path, value))
    for path, value in overrides.items():
        if not isinstance(config.get(path[0]), dict):
            config[path[0]] = {}
        keypath.set_value(config, path, value)
    dotenv = ""
    for name, value in variables.items():
        dotenv = envfile.set_variable(dotenv, name, " ".join(value.split()))
    contents = {
        CONFIG: (yamldump.dump_yaml(config) + "\n").encode(),
        DOTENV: dotenv.encode(),
        SOUL: sanitizer.redact_secrets(profile.persona).encode() or None,
    }
    copy = replace(profile, contents=contents, environ={})
    server_origins = {recorder: origin for origin, recorder in sanitizer.recorders.items()}
    unique_features = list(dict.fromkeys(disabled_features))
    return SanitizedProfile(
        copy, sanitizer.sources, server_origins, unique_features, sanitizer.redact_secrets
    )


def _copy_prompt_settings(profile: Profile, config: dict[Any, Any]) -> None:
    for path in _PROMPT_PATHS:
        if (value := keypath.get_value(profile.config, path)) is not None:
            keypath.set_value(config, path, keypath.copy_data(value))


def _list_prompt_variables(profile: Profile) -> list[str]:
    """Return the variables that a prompt shows, and the keys and URLs that enable a tool."""
    names = [name for name in _PROMPT_VARIABLES if profile.settings.get_variable(name)]
    for name, value in profile.dotenv.items():
        is_credential = is_secret_name(name) or name.endswith("_URL")
        is_valid = value and envfile.VARIABLE_NAME.fullmatch(name)
        if is_credential and is_valid and not channels.is_channel_variable(profile.rules, name):
            names.append(name)
    return names


def _build_prompt_overrides(profile: Profile) -> dict[KeyPath, Any]:
    """Return the config overrides of a copy that must have the original's prompt."""
    overrides = dict(_CONFIG_OVERRIDES)
    del overrides[_PROMPT_PROBE]
    if profile.name == DEFAULT:
        overrides |= _GATEWAY_OVERRIDES
    # Hermes only reads these directories. Their paths must not depend on the scratch home.
    configured = profile.settings.get_value(*_SKILL_DIRECTORIES).value
    names = [configured] if isinstance(configured, str) else toolsets.parse_names(configured)
    if names:
        paths = [os.path.expanduser(profile.settings.expand_variables(name)) for name in names]
        overrides[_SKILL_DIRECTORIES] = [str(profile.path / path) for path in paths]
    return overrides


def _remove_external_code(config: dict[Any, Any]) -> list[str]:
    """Remove the keys that run a command or a plugin. Return those that would affect a request."""
    removed = []
    if keypath.get_value(config, ("delegation", "backend")) not in (None, "", "default"):
        del config["delegation"]
        removed.append("delegation.backend")
    for path, _ in reversed(list(keypath.list_leaves(config, lists=True))):
        if prefix := _find_side_effect_key_prefix(path):
            keypath.remove_value(config, prefix)
            if prefix[-1] == "key_cmd":
                removed.append("key_cmd")
    return removed


def _extend_timeouts(config: dict[Any, Any]) -> None:
    """Set every timeout to one large value, so that none expires on a slow machine."""
    for path, value in list(keypath.list_leaves(config)):
        is_duration = type(value) in (int, float) and value > 0
        is_setting = _REQUEST_DATA_KEYS.isdisjoint(path)
        if is_duration and is_setting and _TIMEOUT_KEY.search(str(path[-1])):
            keypath.set_value(config, path, _TIMEOUT_SECONDS)


def _redirect_llamacpp(profile: Profile, config: dict[Any, Any]) -> list[str]:
    """Give `provider: llamacpp` an entry, without which Hermes probes the machine's real ports.

    Return the labels of the features that the trace omits as a result.
    """
    settings = profile.settings
    requested = {settings.get_variable("HERMES_INFERENCE_PROVIDER").text.strip().lower()}
    for path, value in keypath.list_leaves(config):
        if path[-1] == "provider":
            requested.add(settings.expand_variables(str(value)).strip().lower())
    # The entry needs the URL that Hermes would find, since request fields are matched by URL.
    routes = profile.routes.values()
    discovered_urls = (route.base_url for route in routes if route.is_discovered)
    url = next(filter(None, discovered_urls), _LLAMACPP_URL)
    omitted = []
    for name in MANAGED_NAMES:
        entry = settings.find_entry_by_name(name)
        is_defined = entry and settings.get_value(*entry.path, "enabled").value in (None, True)
        if name not in requested or is_defined:
            continue
        if not isinstance(config.get("providers"), dict):
            config["providers"] = {}
        config["providers"][name] = {"base_url": url}
        omitted.append("the search for the llama.cpp server")
    return omitted


def _is_enabled(profile: Profile, section: str) -> bool:
    values = profile.settings.get_value(section).mapping
    if section == "plugins":
        return bool(values.get("enabled"))
    return any(values.values())


def _find_side_effect_key_prefix(path: KeyPath) -> KeyPath:
    """Return the prefix of `path` that configures a command, file or plugin, or `()` if none."""
    if path == ("memory", "provider"):
        return path
    # Users name their entries, models and request fields freely.
    first = 2 if path[0] in ("providers", "custom_providers") else 1
    for depth, name in enumerate(path[first:], first + 1):
        if name in ("extra_body", "models", "extra_headers", "default_headers"):
            break
        if _SIDE_EFFECT_KEY.search(str(name)):
            return path[:depth]
    return ()


def _list_required_variables(profile: Profile, config: dict[Any, Any]) -> list[str]:
    """Return the names of the variables that are set and may affect a request of `config`."""
    names = list(_ROUTING_VARIABLES)
    for path, value in keypath.list_leaves(config):
        names += VARIABLE_REFERENCE.findall(str(value))
        if str(path[-1]).lower().endswith("env"):
            names.append(str(value))
    for provider in profile.rules.providers.values():
        names += [*provider.key_variables, provider.url_variable]
    # Include the other API keys, so that the trace detects if a newer Hermes sends one.
    names += [
        name
        for name in profile.dotenv
        if name.endswith("_API_KEY") and not channels.is_channel_variable(profile.rules, name)
    ]
    return [
        name
        for name in dict.fromkeys(names)
        if envfile.VARIABLE_NAME.fullmatch(name) and profile.settings.get_variable(name)
    ]


def _build_redirect_variables(profile: Profile, sanitizer: _ProfileSanitizer) -> dict[str, str]:
    """Return the URL variables that redirect the built-in providers with no `base_url` key."""
    return {
        route.built_in_provider.url_variable: sanitizer.redirect_urls(route.base_url)
        for route in profile.routes.values()
        if route.built_in_provider
        and route.built_in_provider.url_variable
        and not route.get_source("base_url").key
    }


class _ProfileSanitizer:
    """Replaces equal secrets with the same marker, and equal origins with the same recorder."""

    def __init__(self, profile: Profile, start_recorder: Callable[[], str]) -> None:
        self._profile = profile
        self._start_recorder = start_recorder
        self._markers: dict[str, str] = {}
        self.sources: dict[str, str] = {}
        self.recorders: dict[str, str] = {}
        sent = {
            credential.value: credential.source.key
            for route in profile.routes.values()
            for credential in route.credentials
        }
        self._known_secrets = profile.stored_secrets | sent

    def sanitize_variable(self, name: str) -> str:
        text = self._profile.settings.get_variable(name).text
        if (
            is_secret_name(name)
            or name.startswith(secrets.MANAGED_VARIABLE_PREFIX)
            or text in self._known_secrets
        ):
            return self._get_marker(text, name) if secrets.is_plaintext(text) else text
        return str(self.sanitize_value((name,), text))

    def sanitize_value(self, path: KeyPath, value: Any) -> Any:
        matches = secrets.find_secrets(value, path, self._known_secrets)
        markers = {
            secret: self._get_marker(secret.text, keypath.format_key_path(path))
            for secret in matches
        }
        value = secrets.replace_secrets(value, path, markers)
        is_prose = secrets.is_prose_or_command(self._profile.config, path)
        return self.redirect_urls(value) if isinstance(value, str) and not is_prose else value

    def redirect_urls(self, text: str) -> str:
        # If the host contains a variable, expand it so that the complete origin is replaced.
        if "://" in text and "${" in text.partition("://")[2].partition("/")[0]:
            text = self.redact_secrets(self._profile.settings.expand_variables(text))
        return _URL_ORIGIN.sub(lambda match: self._get_recorder_origin(match[0]), text)

    def redact_secrets(self, text: str) -> str:
        return str(secrets.mask_secrets(text, (), self._known_secrets))

    def _get_marker(self, secret: str, source: str) -> str:
        if secret not in self._markers:
            # Hermes tells OpenRouter's keys from OpenAI's by this prefix.
            prefix = "sk-or-" if secret.startswith("sk-or-") else ""
            self._markers[secret] = f"{prefix}marker-{len(self._markers):03}-for-a-rehearsal"
            self.sources[self._markers[secret]] = source
        return self._markers[secret]

    def _get_recorder_origin(self, origin: str) -> str:
        normalized_origin = urls.format_origin(origin) or origin
        if normalized_origin not in self.recorders:
            self.recorders[normalized_origin] = self._start_recorder()
        return self.recorders[normalized_origin]
