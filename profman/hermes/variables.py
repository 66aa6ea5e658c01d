"""Find the variables that a profile refers to, which the recipient of an export must set."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.section_cache import cache_by_section
from profman.hermes import resolve, secrets
from profman.hermes.route import Route
from profman.hermes.settings import Settings

_SYSTEM_VARIABLES = frozenset({"HOME", "USER", "PATH", "PWD", "HERMES_HOME", "USERPROFILE"})
_UNSUPPORTED_REFERENCE_PATTERNS = (
    r"\$(?:env:)?(\w+)",
    r"(?:env:|env\.|os\.environ/)(\w+)",
    r"\$?\{\{ *(?:env\.)?(\w+) *\}\}",
    r"\{(?:env:)?(\w+)\}",
    r"\$\((\w+)\)",
    r"%(\w+)%",
)
_OPTIONAL_PREFIXES = ("TERMINAL_TIMEOUT", "EARLIER_", secrets.MANAGED_VARIABLE_PREFIX)
"""Required only if the config refers to them: a config key's copy, previous keys, and profman's."""


def list_referenced_variables(
    settings: Settings, routes: Mapping[str, Route] | None = None
) -> list[str]:
    """Return the variables that the config refers to, and those of its hosted providers' keys.

    `routes` are the routes of `settings`, if the caller has resolved them already.
    """
    if routes is None:
        routes = resolve.resolve_routes(settings)
    names = set(_find_config_variables(settings.config))
    for route in routes.values():
        if route.built_in_provider and route.is_hosted and route.built_in_provider.key_variables:
            key_variables = route.built_in_provider.key_variables
            stored = [name for name in key_variables if name in settings.dotenv]
            names.add(stored[0] if stored else key_variables[0])
    return sorted(names - _SYSTEM_VARIABLES)


@cache_by_section
def _find_config_variables(config: dict[Any, Any]) -> Iterator[str]:
    for path, value in keypath.list_leaves(config):
        if not isinstance(value, str):
            continue
        names = VARIABLE_REFERENCE.findall(value)
        if value and str(path[-1]).endswith("key_env"):
            names.append(value)
        if names and not secrets.is_prose_or_command(config, path):
            yield from names


def list_required_variables(
    settings: Settings, routes: Mapping[str, Route] | None = None
) -> list[str]:
    """Return the referenced variables and the others in `.env`, such as bot tokens and tool keys."""
    names = set(list_referenced_variables(settings, routes))
    for name, value in settings.dotenv.items():
        if value and name not in _SYSTEM_VARIABLES and not name.startswith(_OPTIONAL_PREFIXES):
            names.add(name)
    return sorted(names)


def parse_unsupported_reference(settings: Settings, text: str) -> str:
    """Return the variable that `text` refers to in a syntax that Hermes does not expand.

    Returns an empty string if `text` is not such a reference.
    """
    for pattern in _UNSUPPORTED_REFERENCE_PATTERNS:
        if match := re.fullmatch(pattern, text.strip()):
            name = match[1]
            return name if _is_upper_snake_case(name) or settings.get_variable(name) else ""
    return text if _is_upper_snake_case(text) and settings.get_variable(text) else ""


def _is_upper_snake_case(text: str) -> bool:
    return text.isupper() and "_" in text
