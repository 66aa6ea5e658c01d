"""Write the `toolsets` setting: which toolsets are enabled, and which of their tools are deferred."""

from profman.finding_codes import FindingCode
from profman.findings import build_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.formats.text import format_suggestion
from profman.hermes import deferral, delegation, resolve, toolsets
from profman.hermes.route import MAIN
from profman.hermes.settings import Settings
from profman.planning import managed_keys
from profman.planning.desired_settings import SettingAssignment
from profman.planning.draft import Draft
from profman.state import from_toml, to_toml

_AUTO = "auto"
_SEARCH_KEY = keypath.format_key_path(deferral.SEARCH_ENABLED)
_MIGRATED_TOOLSET = "connections"
_MIGRATION_THAT_ADDS_TOOLSET = 45


def write_toolsets(draft: Draft, setting: SettingAssignment) -> None:
    """Write the toolsets in `setting`. Any value without `on-demand` ends that mode."""
    settings = draft.settings
    if settings.standalone:
        draft.add_note(
            FindingCode.INTENT_NOT_CARRIED,
            "The toolsets were not set: toolsets require Hermes, which does not run this profile.",
        )
        return
    is_on_demand = toolsets.ON_DEMAND in setting.value.split(",")
    if is_on_demand and draft.rules.is_legacy:
        _report_unsupported_deferral(draft, setting)
        return
    has_delegate = _has_delegate(settings)
    if deferral.is_on_demand(settings) and not is_on_demand:
        _write_deferred_tools(draft, deferral.list_tools_without_on_demand(settings))
        _restore_tool_search(draft)
    has_selection = toolsets.get_configured_names(settings, toolsets.CLI) is not None
    if has_selection or setting.value != toolsets.ON_DEMAND:
        _write_selection(draft, setting, has_delegate)
    if is_on_demand:
        _enable_tool_search(draft)
        current = deferral.list_deferred_tools(draft.settings)
        names = deferral.extend_deferred_tools(draft.settings, current, has_delegate=has_delegate)
        _write_deferred_tools(draft, names)


def ensure_delegation_tool(draft: Draft) -> None:
    """If there is a delegate, put the tool that Hermes requires for delegation in every request."""
    settings = draft.settings
    if not _has_delegate(settings):
        return
    if toolsets.lacks_delegation(settings):
        names = toolsets.get_configured_names(settings, toolsets.CLI) or []
        _amend_list(draft, toolsets.CLI, [*names, toolsets.DELEGATION])
    if deferral.is_on_demand(settings):
        names = deferral.list_deferred_tools(settings)
        remaining = [name for name in names if name != toolsets.DELEGATE_TOOL]
        _amend_list(draft, deferral.DEFERRED_TOOLS, remaining)


def defer_delegation_tool(draft: Draft) -> None:
    """Return the delegation tool to the list of `on-demand`, after the delegate was removed."""
    names = deferral.list_deferred_tools(draft.settings)
    if deferral.is_on_demand(draft.settings) and toolsets.DELEGATE_TOOL not in names:
        _amend_list(draft, deferral.DEFERRED_TOOLS, [*names, toolsets.DELEGATE_TOOL])


def _has_delegate(settings: Settings) -> bool:
    has_route = resolve.resolve_delegate_route(settings) is not None
    return has_route or delegation.uses_plugin_backend(settings)


def _amend_list(draft: Draft, path: tuple[str, ...], names: list[str]) -> None:
    # A list that a preset wrote stays a managed key, so that the next preset reverts it.
    is_from_preset = managed_keys.is_unedited(draft, MAIN, keypath.format_key_path(path))
    with managed_keys.record_writes(draft, MAIN if is_from_preset else None):
        managed_keys.write_key(draft, path, names)


def _report_unsupported_deferral(draft: Draft, setting: SettingAssignment) -> None:
    message = f"on-demand requires Hermes 1.0: Hermes {draft.rules.version} cannot defer its tools."
    fix = setting.route.build_fix(toolsets="lean")
    if setting.is_flag:
        draft.add_error(MAIN, FindingCode.INTENT_NOT_CARRIED, message, fix)
    else:
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message, fix)


def _write_selection(draft: Draft, setting: SettingAssignment, has_delegate: bool) -> None:
    settings = draft.settings
    chosen = toolsets.parse_toolsets_option(settings, setting.value, has_delegate=has_delegate)
    known = toolsets.list_valid_toolsets(settings)
    current_names = toolsets.get_configured_names(settings, toolsets.CLI)
    accepted = (*known, *(current_names or ()))
    unknown = [name for name in chosen if name not in accepted]
    for name in unknown:
        if setting.is_flag and not settings.get_value("plugins", "enabled"):
            suggestion = format_suggestion(name, [*known, "lean", toolsets.ON_DEMAND])
            message = f"Hermes has no toolset {name}.{suggestion}"
            command = build_fix(Operation.SHOW, profile=draft.name)
            fix = Fix(t"`{command}` lists the enabled toolsets.")
            draft.findings.append(build_error(FindingCode.TOOLSET_UNKNOWN, message, fix))
    if current_names is None or set(current_names) != set(chosen):
        managed_keys.write_key(draft, toolsets.CLI, chosen)
        _decline_migrated_toolset(draft, chosen)


def _decline_migrated_toolset(draft: Draft, chosen: list[str]) -> None:
    """Prevent `hermes config migrate` from adding a toolset to a user-defined list."""
    path = ("known_builtin_toolsets", "cli")
    known = toolsets.parse_names(draft.get_value(*path))
    is_pending = 0 < draft.settings.config_version < _MIGRATION_THAT_ADDS_TOOLSET
    if is_pending and _MIGRATED_TOOLSET not in (*chosen, *known):
        managed_keys.write_key(draft, path, [*known, _MIGRATED_TOOLSET])


def _enable_tool_search(draft: Draft) -> None:
    """Enable the tool search, and record the value that disabled it."""
    if deferral.is_on_demand(draft.settings):
        return
    draft.state.replaced_by_on_demand = {}
    if deferral.is_search_enabled(draft.settings):
        return
    if draft.get_value(*deferral.TOOL_SEARCH) is False:
        # The long form has the same meaning, and can contain the list of deferred tools.
        with managed_keys.record_writes(draft, None):
            managed_keys.write_key(draft, deferral.TOOL_SEARCH, {"enabled": False})
    previous = keypath.get_value(draft.config, deferral.SEARCH_ENABLED, MISSING)
    draft.state.replaced_by_on_demand = {_SEARCH_KEY: to_toml(previous)}
    managed_keys.write_key(draft, deferral.SEARCH_ENABLED, _AUTO)


def _restore_tool_search(draft: Draft) -> None:
    """Write back the value that `_enable_tool_search` replaced, unless the user has set another."""
    previous = draft.state.replaced_by_on_demand.get(_SEARCH_KEY)
    if previous is not None and draft.get_value(*deferral.SEARCH_ENABLED) == _AUTO:
        managed_keys.write_key(draft, deferral.SEARCH_ENABLED, from_toml(previous))
    # If a preset ends the mode, the next preset resumes it, so the record is still needed.
    if not draft.recorded_slot:
        draft.state.replaced_by_on_demand = {}


def _write_deferred_tools(draft: Draft, names: list[str]) -> None:
    is_default = set(names) == set(draft.rules.default_deferred_tools)
    managed_keys.write_key(draft, deferral.DEFERRED_TOOLS, MISSING if is_default else names)
