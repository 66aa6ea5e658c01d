"""Resolve the toolsets and tools that Hermes offers to the model."""

import re
from collections.abc import Iterable

from profman.findings import KeyPath
from profman.hermes import delegation
from profman.hermes.config_schema import is_serialized_list
from profman.hermes.settings import Settings

CLI = ("platform_toolsets", "cli")
DELEGATION = "delegation"
_SHORTHANDS = {"lean": ["file", "terminal"], "all": ["hermes-cli"], "none": []}
ON_DEMAND = "on-demand"
DELEGATE_TOOL = "delegate_task"
UNCONDITIONAL_TOOLS = frozenset({"read_file", "write_file", "terminal", DELEGATE_TOOL})
"""They need no key and no program, so Hermes offers them whenever their toolset is enabled."""
DISABLED = ("agent", "disabled_toolsets")
WILDCARD_NAMES = ("all", "*")


def parse_names(value: object) -> list[str]:
    """Return the items of `value` as strings, or an empty list if it is not a list."""
    return list(map(str, value)) if isinstance(value, list) else []


def get_configured_names(settings: Settings, path: KeyPath) -> list[str] | None:
    """Return the names in the list at `path`, or None if Hermes reads no list there."""
    value = settings.get_value(*path).value
    if not settings.rules.is_legacy and is_serialized_list(value):
        return re.findall(r"[\w*-]+", value)
    return parse_names(value) if isinstance(value, list) else None


def list_valid_toolsets(settings: Settings) -> list[str]:
    """Return the valid toolset names: the built-in ones, and those of MCP servers and plugins."""
    valid_names = [*settings.rules.toolsets, *WILDCARD_NAMES, "no_mcp"]
    if not settings.rules.is_legacy:
        valid_names.append("hermes")
    valid_names += [f"hermes-{platform}" for platform in settings.rules.platforms]
    servers = list(map(str, settings.get_value("mcp_servers").mapping))
    valid_names += servers
    valid_names += [f"mcp-{server}" for server in servers]
    for plugin_toolsets in settings.get_value("known_plugin_toolsets").mapping.values():
        valid_names += parse_names(plugin_toolsets)
    return valid_names


def list_enabled_toolsets(settings: Settings) -> list[str]:
    """Return the toolsets that are enabled in a command-line chat."""
    if settings.standalone:
        return []
    disabled = get_configured_names(settings, DISABLED) or []
    return [name for name in _list_selected_toolsets(settings) if name not in disabled]


def parse_toolsets_option(
    settings: Settings, option_value: str, *, has_delegate: bool
) -> list[str]:
    """Return the toolsets for `option_value`, the comma-separated value of `--toolsets`.

    Expands shorthands. With `has_delegate` or a plugin backend, the result can delegate.
    `on-demand` alone keeps the profile's list, unless that is the one of `lean` or `none`.
    """
    requested = [name for name in option_value.split(",") if name != ON_DEMAND]
    if not requested:
        requested = _get_custom_selection(settings) or ["all"]
    expanded = []
    for name in requested:
        expanded += _SHORTHANDS.get(name, [name])
    selected = list(dict.fromkeys(expanded))
    needs_tool = has_delegate or delegation.uses_plugin_backend(settings)
    if needs_tool and DELEGATE_TOOL not in collect_tools(settings, selected):
        selected.append(DELEGATION)
    # Hermes adds every MCP server to a list that has no `no_mcp`.
    servers = settings.get_value("mcp_servers").mapping
    is_minimal = "lean" in requested or "none" in requested
    if is_minimal and servers and servers.keys().isdisjoint(requested):
        selected.append("no_mcp")
    return selected


def _get_custom_selection(settings: Settings) -> list[str]:
    """Return the configured toolsets, or an empty list if a shorthand selects the same ones."""
    configured = get_configured_names(settings, CLI) or []
    names = set(configured) - {DELEGATION, "no_mcp"}
    return [] if names in (set(), set(_SHORTHANDS["lean"])) else configured


def list_enabled_mcp_servers(settings: Settings) -> list[str]:
    """Return the enabled MCP servers in `platform_toolsets.cli`, or all if it names none."""
    configured = get_configured_names(settings, CLI) or []
    if settings.standalone or "no_mcp" in configured:
        return []
    enabled = [
        str(name)
        for name in settings.get_value("mcp_servers").mapping
        if settings.get_value("mcp_servers", name, "enabled").value is not False
    ]
    return [name for name in enabled if name in configured] or enabled


def list_enabled_tools(settings: Settings) -> set[str]:
    """Return the tools of the enabled toolsets. Hermes omits any that lack an API key or program."""
    enabled_tools = collect_tools(settings, list_enabled_toolsets(settings))
    disabled_tools = collect_tools(settings, get_configured_names(settings, DISABLED) or [])
    return enabled_tools - disabled_tools


def lacks_delegation(settings: Settings) -> bool:
    """Return whether no toolset that is selected for the command line has `delegate_task`."""
    if settings.standalone:
        return False
    return DELEGATE_TOOL not in collect_tools(settings, _list_selected_toolsets(settings))


def collect_tools(settings: Settings, toolset_names: Iterable[str]) -> set[str]:
    """Return the tools of the toolsets `toolset_names`."""
    return {tool for name in toolset_names for tool in settings.rules.toolsets.get(name, ())}


def _list_selected_toolsets(settings: Settings) -> list[str]:
    """Return the valid toolsets that `platform_toolsets.cli` selects, including disabled ones."""
    rules = settings.rules
    configured = get_configured_names(settings, CLI)
    if configured is None:
        configured = ["hermes-cli"]
    if set(configured) & set(WILDCARD_NAMES):
        return [name for name in rules.toolsets if not _is_bundle(name) and name != "kanban"]
    default_bundles = ["hermes-cli"] if rules.is_legacy else ["hermes-cli", "hermes"]
    selected: list[str] = []
    for name in configured:
        if name in default_bundles:
            selected += rules.default_toolsets
        else:
            selected.append(name)
    excluded = ["no_mcp"]
    if rules.is_legacy and "kanban" not in parse_names(settings.get_value("toolsets").value):
        excluded.append("kanban")
    valid = list_valid_toolsets(settings)
    return [name for name in dict.fromkeys(selected) if name in valid and name not in excluded]


def _is_bundle(name: str) -> bool:
    is_composite = name in ("coding", "debugging", "safe", "search")
    return is_composite or name.startswith("hermes-") or name.endswith("_tools")
