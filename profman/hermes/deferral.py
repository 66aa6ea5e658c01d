"""Resolve which tools Hermes 1.0 omits from a request until the model searches for them."""

from profman.hermes import delegation, toolsets
from profman.hermes.settings import Settings

TOOL_SEARCH = ("tools", "tool_search")
SEARCH_ENABLED = (*TOOL_SEARCH, "enabled")
DEFERRED_TOOLS = (*TOOL_SEARCH, "defer")
CALL_TOOL = "tool_call"
"""The tool through which the model calls a deferred one."""
_EAGER_TOOLSETS = ("file", "terminal", "kanban")
"""The toolsets that `on-demand` leaves alone. A kanban worker's instructions require its tools."""
_SIGNATURE_TOOLSETS = ("memory", "skills", "code_execution")
"""A list that defers all of these counts as `on-demand`, whichever Hermes it was written for."""
_OFF_VALUES = ("off", "false", "0", "no")


def is_search_enabled(settings: Settings) -> bool:
    """Return whether Hermes defers any built-in tool, which 0.19 never does."""
    if settings.rules.is_legacy or settings.get_value(*TOOL_SEARCH).value is False:
        return False
    value = settings.get_value(*SEARCH_ENABLED).value
    return str(value).strip().lower() not in _OFF_VALUES


def list_deferred_tools(settings: Settings) -> list[str]:
    """Return the names that Hermes defers, whether those tools are enabled or not."""
    if not is_search_enabled(settings):
        return []
    configured = settings.get_value(*DEFERRED_TOOLS).value
    if isinstance(configured, list):
        return toolsets.parse_names(configured)
    return list(settings.rules.default_deferred_tools)


def list_eager_tools(settings: Settings) -> set[str]:
    """Return the enabled tools whose definitions are in every request."""
    return toolsets.list_enabled_tools(settings).difference(list_deferred_tools(settings))


def offers_call_tool(settings: Settings) -> bool:
    """Return whether requests have `CALL_TOOL`, because a tool or an MCP server is deferred."""
    if not is_search_enabled(settings):
        return False
    has_deferred_tool = list_eager_tools(settings) != toolsets.list_enabled_tools(settings)
    return has_deferred_tool or bool(toolsets.list_enabled_mcp_servers(settings))


def is_on_demand(settings: Settings) -> bool:
    """Return whether the profile defers its tools as `--toolsets on-demand` does."""
    if not settings.get_value(*DEFERRED_TOOLS):
        return False
    signature = toolsets.collect_tools(settings, _SIGNATURE_TOOLSETS)
    return bool(signature) and signature.issubset(list_deferred_tools(settings))


def extend_deferred_tools(
    settings: Settings, current: list[str], *, has_delegate: bool
) -> list[str]:
    """Return `current`, or else Hermes's default list, with the tools that `on-demand` defers.

    With `has_delegate` or a plugin backend, the tool that delegates stays in every request.
    """
    names = [*(current or settings.rules.default_deferred_tools)]
    names += sorted(_collect_deferrable_tools(settings))
    if has_delegate or delegation.uses_plugin_backend(settings):
        names = [name for name in names if name != toolsets.DELEGATE_TOOL]
    return list(dict.fromkeys(names))


def list_tools_without_on_demand(settings: Settings) -> list[str]:
    """Return the deferred tools, except those that `on-demand` added to the previous list."""
    deferred = list_deferred_tools(settings)
    default_tools = set(settings.rules.default_deferred_tools)
    added = _collect_deferrable_tools(settings)
    if default_tools.issubset(deferred):
        added -= default_tools
    return [name for name in deferred if name not in added]


def _collect_deferrable_tools(settings: Settings) -> set[str]:
    names = [*settings.rules.default_toolsets, *toolsets.list_enabled_toolsets(settings)]
    eager_tools = toolsets.collect_tools(settings, _EAGER_TOOLSETS)
    return toolsets.collect_tools(settings, names) - eager_tools
