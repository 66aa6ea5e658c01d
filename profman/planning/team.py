"""Edit a team: the routes of the delegation backend `profile_routes`."""

from collections.abc import Mapping
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_external_fix, build_fix
from profman.formats import keypath
from profman.formats.text import format_list
from profman.hermes import delegation
from profman.hermes.delegation import BACKEND, TEAM_DEFAULT, TEAM_PROFILES, TEAM_SECTION
from profman.hermes.route import DELEGATE
from profman.planning import managed_keys, team_routes
from profman.planning.draft import Draft
from profman.planning.team_routes import get_default_target, get_entry_name, list_entries
from profman.planning.toolset_selection import ensure_delegation_tool
from profman.profile import Profile

_ENTRY_KEY_PREFIX = keypath.format_key_path(TEAM_PROFILES)


def write_team(draft: Draft, descriptions: Mapping[str, str]) -> None:
    """Make the keys of `descriptions` the team of `draft`.

    An existing entry keeps its other keys, and a description that profman did not copy.
    """
    copied = _list_copied_descriptions(draft)
    entries = [
        _build_entry(draft, name, description, copied) for name, description in descriptions.items()
    ]
    if not delegation.has_team(draft.settings):
        draft.set_value(BACKEND, delegation.PROFILE_ROUTES)
    for name in list_named_profiles(draft.config):
        if name not in descriptions:
            _report_dropped_values(draft, name, copied)
    team_routes.write_entries(draft, entries)
    _untrack_descriptions(draft)
    for index, entry in enumerate(entries):
        if entry.get("description") == descriptions[entry["name"]]:
            managed_keys.track_key(draft, DELEGATE, (*TEAM_PROFILES, index, "description"))
    default = get_default_target(draft.config)
    if default in descriptions:
        draft.set_value(TEAM_DEFAULT, default)
    elif default:
        _remove_default(draft)
    ensure_delegation_tool(draft)


def remove_team(draft: Draft) -> None:
    """Select the built-in backend. The routes remain, inactive, if they have user-defined values."""
    if not delegation.has_team(draft.settings):
        return
    keypath.remove_value(draft.config, BACKEND)
    if _has_user_defined_values(draft):
        key = keypath.format_key_path(TEAM_SECTION)
        message = f"{key} is now inactive. Its user-defined values are kept for the next team."
        fix = build_fix(Operation.CONFIG_UNSET, key, profile=draft.name)
        draft.add_note(FindingCode.DELEGATE_LIMITS, message, fix)
    else:
        keypath.remove_value(draft.config, TEAM_SECTION)
    _untrack_descriptions(draft)


def report_unused_fallbacks(draft: Draft) -> None:
    """Add a warning that the delegate's fallbacks do not apply to the team of `draft`, if any."""
    targets = delegation.list_target_profiles(draft.settings)
    if not targets:
        return
    message = (
        f"Hermes does not use delegation.fallback_providers for {format_list(targets)}: "
        "each target of a team uses its own fallbacks."
    )
    command = build_fix(Operation.FALLBACK_ADD, profile=targets[0], model="MODEL")
    fix = Fix(t"Add the fallback to each target, as in: {command}")
    draft.findings.append(build_warning(FindingCode.DELEGATE_LIMITS, message, fix))


def list_named_profiles(config: dict[Any, Any]) -> list[str]:
    """Return the profiles that the routes in `config` name, whether those are active or not."""
    return [get_entry_name(entry) for entry in list_entries(config)]


def rename_targets(draft: Draft, new_names: Mapping[str, str]) -> None:
    """Replace each target that is a key of `new_names`, also in inactive routes."""
    for entry in list_entries(draft.config):
        if get_entry_name(entry) in new_names:
            entry["name"] = new_names[get_entry_name(entry)]
    if get_default_target(draft.config) in new_names:
        draft.set_value(TEAM_DEFAULT, new_names[get_default_target(draft.config)])


def remove_target(draft: Draft, name: str) -> None:
    """Remove the routes to the profile `name`, and the team if it has no other target."""
    entries = list_entries(draft.config)
    remaining = [entry for entry in entries if get_entry_name(entry) != name]
    if remaining == entries:
        return
    if get_default_target(draft.config) == name:
        _remove_default(draft)
    team_routes.write_entries(draft, remaining)
    if not remaining and delegation.has_team(draft.settings):
        keypath.remove_value(draft.config, BACKEND)


def restore_target(draft: Draft, previous: Profile, old: str, new: str) -> None:
    """Add the route to `old` in `previous`, an earlier snapshot of `draft`, as a route to `new`."""
    previous_names = list_named_profiles(previous.config)
    index = _choose_restored_index(list_named_profiles(draft.config), previous_names, old)
    entries = list(list_entries(draft.config))
    entries.insert(index, team_routes.find_entry(previous.config, old) | {"name": new})
    comment = team_routes.read_comments(previous).get(old, "")
    team_routes.write_entries(draft, entries, {new: comment})
    if get_default_target(previous.config) != old:
        return
    if default := get_default_target(draft.config):
        message = f"`default: {old}` was not restored, since the default target is now {default}."
        draft.findings.append(build_warning(FindingCode.CHANGED_ELSEWHERE, message))
    else:
        draft.set_value(TEAM_DEFAULT, new)


def _choose_restored_index(names: list[str], previous_names: list[str], name: str) -> int:
    """Return the index in `names` that best keeps the order of `name` in `previous_names`."""
    previous_index = previous_names.index(name)
    successors = previous_names[previous_index + 1 :]
    if not successors:
        return len(names)
    return next((names.index(other) for other in successors if other in names), previous_index)


def _report_dropped_values(draft: Draft, name: str, copied: list[str]) -> None:
    """Add a warning if the route to `name`, which is being removed, has user-defined values."""
    if values := team_routes.format_route_values(draft.build_profile(), name, copied):
        message = f"The route to {name} is removed with its user-defined values: {values}"
        fix = f"To keep them, undo this change and include {name} in the team."
        draft.findings.append(build_warning(FindingCode.DELEGATE_DESCRIPTION, message, fix))


def _build_entry(draft: Draft, name: str, description: str, copied: list[str]) -> dict[str, Any]:
    """Return the route to the profile `name`, whose own description is `description`."""
    entry = team_routes.find_entry(draft.config, name) | {"name": name}
    current = delegation.get_entry_text(entry, "description")
    if description and (not current or current in copied):
        entry["description"] = description
    elif description and current != description:
        message = f"The route to {name} keeps its user-defined description: {current}"
        fix = build_fix(Operation.CONFIG_EDIT, profile=draft.name)
        draft.add_note(FindingCode.DELEGATE_DESCRIPTION, message, fix, quiet=True)
    elif not current:
        message = (
            f"{name} has no description, so the model selects it by its name alone. "
            "Describe it, and repeat this change."
        )
        fix = build_external_fix("hermes", "profile", "describe", name, "--text", "TEXT")
        draft.findings.append(build_warning(FindingCode.DELEGATE_DESCRIPTION, message, fix))
    return entry


def _has_user_defined_values(draft: Draft) -> bool:
    """Return whether the team's section has a value that `write_team` would not write again."""
    section = draft.get_value(*TEAM_SECTION)
    if not isinstance(section, dict):
        return bool(section)
    entries = list_entries(draft.config)
    if section.keys() - {"profiles"} or (section.get("profiles") and not entries):
        return True
    generated_descriptions = [None, *_list_copied_descriptions(draft)]
    return any(
        not isinstance(entry, dict)
        or entry.keys() - {"name", "description"}
        or entry.get("description") not in generated_descriptions
        for entry in entries
    )


def _list_copied_descriptions(draft: Draft) -> list[str]:
    """Return the descriptions that profman copied. Their indexes may have changed since."""
    written = draft.state.delegate.written
    return [value for key, value in written.items() if key.startswith(_ENTRY_KEY_PREFIX)]


def _untrack_descriptions(draft: Draft) -> None:
    written = draft.state.delegate.written
    draft.state.delegate.written = {
        key: value for key, value in written.items() if not key.startswith(_ENTRY_KEY_PREFIX)
    }


def _remove_default(draft: Draft) -> None:
    message = (
        f"{get_default_target(draft.config)} was the default target. "
        f"A task that names no target now runs on the model of {draft.name}."
    )
    draft.add_note(FindingCode.DELEGATE_LIMITS, message)
    keypath.remove_value(draft.config, TEAM_DEFAULT)
