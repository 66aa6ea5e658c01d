"""Summarize a large change by its models and settings, instead of listing each config key."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from profman import setting_specs
from profman.formats.text import format_list
from profman.hermes import delegation, layout, secrets
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.planning.draft import ProfileEdit
from profman.profile import Profile
from profman.store.plan import Change

_MAX_LISTED_TASKS = 3
_MAX_LISTED_CHANGES = 4


class ChangeSummary(NamedTuple):
    """The lines that are shown in place of one profile's list of changes."""

    lines: tuple[str, ...]
    origin: str = ""
    """For a new profile, its source and its model."""


def summarize_changes(
    edits: dict[str, ProfileEdit], changes: list[Change]
) -> dict[str, ChangeSummary]:
    """Return a summary, by profile name, of each edit that is large or creates a profile."""
    weights: Counter[str] = Counter()
    for change in changes:
        weights[change.profile] += _get_display_weight(change)
    summaries = {}
    for name, edit in edits.items():
        if not edit.is_new and weights[name] <= _MAX_LISTED_CHANGES:
            continue
        summary = ChangeSummary(tuple(_build_summary_lines(edit)), _format_origin(edit))
        if summary.lines or edit.is_new:
            summaries[name] = summary
    return summaries


def _get_display_weight(change: Change) -> int:
    """Return how many changes `change` counts as. A list of mappings always needs a summary."""
    for value in (change.old, change.new):
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            return _MAX_LISTED_CHANGES + 1
    return 1


def _format_origin(edit: ProfileEdit) -> str:
    """Return the source and main model of a new profile, or "" for an existing profile."""
    if not edit.is_new:
        return ""
    origin = ""
    if edit.before.name != edit.after.name:
        origin += f" from {edit.before.name}"
    route = edit.after.routes[MAIN]
    if route.model:
        origin += f": {_format_route(route)}"
    return origin


def _build_summary_lines(edit: ProfileEdit) -> list[str]:
    old = edit.before
    new = edit.after
    lines = list(_format_model_changes(old, new, edit.is_new))
    targets = delegation.list_target_profiles(new.settings)
    previous_targets = [] if edit.is_new else delegation.list_target_profiles(old.settings)
    if targets != previous_targets:
        lines.append(f"team: {format_list(targets) or 'none'}")
    if edit.is_new:
        return lines
    for slot, label in ((MAIN, "settings"), (DELEGATE, "delegate settings")):
        if values := _format_setting_changes(old, new, slot):
            lines.append(f"{label}: {values}")
    if new.state.runtime not in ("", old.state.runtime):
        lines.append(f"runtime: {new.state.runtime}")
    if new.state.preset not in ("", old.state.preset):
        lines.append(f"preset: {new.state.preset}")
    if old.contents.get(layout.SOUL) != new.contents.get(layout.SOUL):
        lines.append(f"persona: {new.state.persona or 'your own text'}")
    return lines


def _format_setting_changes(old: Profile, new: Profile, slot: str) -> str:
    """Return the changed settings of `slot` with their new values, separated by commas."""
    if slot not in new.routes:
        return ""
    old_values = {}
    if slot in old.routes:
        old_values = setting_specs.get_configured_values(old.settings, old.routes[slot])
    new_values = setting_specs.get_configured_values(new.settings, new.routes[slot])
    parts = []
    for name in new_values | old_values:
        is_applicable = slot == MAIN or setting_specs.SETTING_SPECS[name].is_for_delegates
        if is_applicable and new_values.get(name) != old_values.get(name):
            parts.append(f"{name} {new_values.get(name, 'unset')}")
    return ", ".join(parts)


def _format_model_changes(old: Profile, new: Profile, is_new: bool) -> Iterator[str]:
    """Yield a line for each slot whose model changed. Auxiliary tasks are grouped by model."""
    before = _format_routes(old)
    after = _format_routes(new)
    if is_new:  # The title of a new profile already names its main model.
        before = {slot: label for slot, label in after.items() if slot == MAIN}
    tasks_by_label: dict[str, list[str]] = {}
    for slot in after | before:
        if before.get(slot) == after.get(slot):
            continue
        label = after.get(slot, "none")
        route = new.routes[slot] if slot in after else old.routes[slot]
        if route.slot.role == "auxiliary":
            tasks_by_label.setdefault(label, []).append(str(route.slot.section[-1]))
        elif slot == MAIN:
            yield f"model: {label}"
        else:
            yield f"{slot}: {label}"
    for label, tasks in tasks_by_label.items():
        if len(tasks) <= _MAX_LISTED_TASKS:
            yield f"{format_list(tasks)}: {label}"
        else:
            yield f"{len(tasks)} auxiliary tasks: {label}"


def _format_routes(profile: Profile) -> dict[str, str]:
    return {slot: _format_route(route) for slot, route in profile.routes.items() if route.model}


def _format_route(route: Route) -> str:
    short_url = secrets.mask_text(route.base_url).partition("://")[2].removesuffix("/v1")
    server = route.provider if route.is_hosted and route.built_in_provider else short_url
    return f"{route.model} at {server}" if server else route.model
