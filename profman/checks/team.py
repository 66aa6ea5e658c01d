"""Findings about the targets of a team, as reported for the profile that delegates to them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from profman.checks.delegation import build_team_fix
from profman.checks.static import check_profile
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_note, filter_errors
from profman.fixes.commands import Operation
from profman.fixes.fix import API_KEY_FIX, build_fix
from profman.formats.text import format_list
from profman.hermes import delegation
from profman.hermes.route import DELEGATE, MAIN
from profman.profile import Profile

_TARGET_SLOT_PREFIX = f"{DELEGATE} to "


def check_target(target: Profile) -> Iterator[Finding]:
    """Yield the static errors that prevent a subagent from running as `target`."""
    if target.settings.standalone:
        message = f"{target.name} is a standalone profile, but Hermes runs each subagent."
        fix = build_fix(Operation.ROUTE_SET, profile=target.name, runtime="hermes")
        yield build_error(FindingCode.STANDALONE_ONLY, message, fix)
    elif not target.routes[MAIN].model:
        fix = build_fix(Operation.ROUTE_SET, profile=target.name, model="MODEL")
        yield build_error(FindingCode.MODEL_UNSET, f"{target.name} has no model.", fix)
    else:
        errors = filter_errors(check_profile(target))
        yield from (finding for finding in errors if finding.slot in ("", MAIN))


def attribute_to_parent(finding: Finding, parent_name: str, target_name: str) -> Finding:
    """Return the `finding` of a target as one of its parent, whose repairs never edit a target."""
    fix = finding.fix
    if fix == API_KEY_FIX:
        fix = build_fix(Operation.ROUTE_SET, profile=target_name, ask_key=True)
    slot = format_target_slot(target_name)
    return replace(finding, profile=parent_name, slot=slot, fix=fix, repair=None)


def format_target_slot(target_name: str) -> str:
    return _TARGET_SLOT_PREFIX + target_name


def is_target_finding(finding: Finding) -> bool:
    """Return whether `finding` is a result of `attribute_to_parent`."""
    return finding.slot.startswith(_TARGET_SLOT_PREFIX)


def report_missing_target(
    parent: Profile, target_name: str, has_profile: Callable[[str], bool]
) -> Finding:
    """Return the error for a route of `parent` to the nonexistent profile `target_name`.

    Its fix keeps only the targets for which `has_profile` is true.
    """
    targets = delegation.list_target_profiles(parent.settings)
    if existing_targets := [name for name in targets if has_profile(name)]:
        fix = build_team_fix(parent.name, existing_targets)
    else:
        fix = build_fix(Operation.DELEGATE_CLEAR, profile=parent.name)
    message = f"There is no profile {target_name}, so each task that is sent to it fails."
    finding = build_error(FindingCode.DELEGATE_ORPHANED, message, fix)
    return attribute_to_parent(finding, parent.name, target_name)


def report_shared_keys(parent_name: str, target_names: list[str]) -> Finding:
    """Return the note on what the subagents of `parent_name` get from `target_names`."""
    message = (
        f"The subagents of {parent_name} get the API keys, persona, skills and terminal settings "
        f"of {format_list(target_names)}. Their toolsets are those of {parent_name}."
    )
    return build_note(FindingCode.DELEGATE_KEYS_SHARED, message).with_location(parent_name)
