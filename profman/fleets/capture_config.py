"""Capture the config values that no key of a fleet table expresses."""

from collections.abc import Iterator
from typing import Any

from profman.checks.config import find_ignore_rule
from profman.findings import KeyPath
from profman.fleets.profile_table import Table
from profman.formats import keypath, tomlfile
from profman.formats.section_cache import cache_by_section
from profman.hermes.rules import HermesRules
from profman.profile import Profile

_MCP_CONNECTION_KEYS = {"command", "args", "url"}


def capture_raw_config(profile: Profile, covered: list[KeyPath]) -> tuple[Table, list[str]]:
    """Return the non-default config values outside `covered`, and the keys that were omitted."""
    raw = {}
    omitted = []
    # Removing only the secret part would change the command, so all of it is omitted.
    redacted_paths = set()
    for secret in profile.inline_secrets:
        section = secret.path[0]
        is_mcp_connection = (
            section == "mcp_servers" and set(secret.path[2:3]) & _MCP_CONNECTION_KEYS
        )
        if section == "quick_commands" or is_mcp_connection:
            redacted_paths.add(secret.path[:2])
    for path in _find_non_default_paths(profile.config, profile.rules):
        if any(path[: len(prefix)] == prefix for prefix in covered):
            continue
        value = keypath.get_value(profile.config, path)
        key_spec = profile.rules.keys.lookup_key(path)
        is_valid = (
            key_spec.accepts_value(value)
            if key_spec
            else not profile.rules.keys.find_near_miss(path)
        )
        is_ignored = any(
            find_ignore_rule(profile.rules, path[:depth]) for depth in range(1, len(path) + 1)
        )
        if (
            is_ignored
            or not is_valid
            or path[:2] in redacted_paths
            or profile.contains_secret(value, path)
            or not all(isinstance(part, str) for part in path)
            or not tomlfile.is_serializable(value)
        ):
            omitted.append(keypath.format_key_path(path))
        else:
            raw[keypath.format_key_path(path)] = value
    return raw, omitted


@cache_by_section
def _find_non_default_paths(config: dict[Any, Any], rules: HermesRules) -> Iterator[KeyPath]:
    """Yield the path of each leaf of `config` that is set, and not to Hermes's default."""
    for path, value in keypath.list_leaves(config, lists=False):
        key_spec = rules.keys.lookup_key(path)
        is_default = (
            key_spec
            and keypath.is_strictly_equal(key_spec.default, value)
            and path != ("_config_version",)
        )
        if not is_default and value not in (None, "", {}):
            yield path
