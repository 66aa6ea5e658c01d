"""Check teams across profiles: the targets of a parent, and the parents of a target."""

from collections.abc import Container, Iterator
from contextlib import suppress

from profman.checks import team
from profman.checks.local_only import (
    check_delegation_targets,
    find_hosted_route_destination,
    list_hosted_targets,
    walk_teams,
)
from profman.findings import Finding, ProfmanError
from profman.hermes import delegation
from profman.hermes.layout import CONFIG
from profman.hermes.route import DELEGATE, MAIN
from profman.pipeline.live_checks import ProbeJob
from profman.pipeline.workspace import Workspace
from profman.planning.draft import ProfileEdit
from profman.planning.team import list_named_profiles
from profman.profile import Profile
from profman.store.root import Root


def check_targets(
    source: Root | Workspace, parent: Profile, names: list[str], probed_names: Container[str] = ()
) -> tuple[list[Finding], list[ProbeJob]]:
    """Check the targets `names` of `parent`. Return the static errors, and the routes to probe.

    `probed_names` are the profiles whose main route the caller probes itself.
    """
    findings = []
    jobs = []
    for name in names:
        if not source.has_profile(name):
            findings.append(team.report_missing_target(parent, name, source.has_profile))
            continue
        try:
            target = source.read_profile(name)
            errors = list(team.check_target(target))
        except ProfmanError as failure:
            errors = failure.findings
        findings += [team.attribute_to_parent(error, parent.name, name) for error in errors]
        if not errors and name not in probed_names:
            jobs.append(ProbeJob(target, target.routes[MAIN], parent_name=parent.name))
    return findings, jobs


def review_team(
    workspace: Workspace, edit: ProfileEdit, probed_names: Container[str]
) -> tuple[list[Finding], list[ProbeJob]]:
    """Check the targets that `edit` adds or sets again. Return the findings and routes to probe."""
    name = edit.after.name
    targets = delegation.list_target_profiles(edit.after.settings)
    if DELEGATE not in edit.full_check_slots:
        previous = delegation.list_target_profiles(edit.before.settings)
        targets = [
            target for target in targets if target not in (*previous, *workspace.moved_names)
        ]
    if not targets or name in workspace.unconfigured_slots:  # an import reports its own targets
        return [], []
    findings, jobs = check_targets(workspace, edit.after, targets, probed_names)
    return [*findings, team.report_shared_keys(name, targets)], jobs


def check_local_only_teams(workspace: Workspace, edit: ProfileEdit) -> list[Finding]:
    """Return an error for each local-only profile that `edit` gives a hosted target, at any depth."""
    known_names = []
    if DELEGATE not in edit.full_check_slots and edit.before.settings.local_only:
        known_names = list_hosted_targets(edit.before, workspace.read_profile)
    findings = list(check_delegation_targets(edit.after, workspace.read_profile, known_names))
    if not _may_add_hosted_target(edit):
        return findings
    for parent in _find_local_only_parents(workspace.root):
        if parent.name == edit.after.name:
            continue
        known_names = list_hosted_targets(parent, workspace.root.read_profile)
        edited_parent = workspace.read_profile(parent.name)
        findings += check_delegation_targets(edited_parent, workspace.read_profile, known_names)
    return findings


def _may_add_hosted_target(edit: ProfileEdit) -> bool:
    """Return whether `edit` gives its profile the first hosted model, or another target."""
    was_hosted = not edit.is_new and find_hosted_route_destination(edit.before)
    if not was_hosted and find_hosted_route_destination(edit.after):
        return True
    previous = [] if edit.is_new else delegation.list_target_profiles(edit.before.settings)
    current = delegation.list_target_profiles(edit.after.settings)
    return any(name not in previous for name in current)


def violates_local_only(workspace: Workspace, parent_name: str, target: Profile) -> bool:
    """Return whether a route from `parent_name` to `target` gives a local-only task a hosted model."""
    read_profile = workspace.read_profile
    if not find_hosted_route_destination(target) and not list_hosted_targets(target, read_profile):
        return False
    if read_profile(parent_name).settings.local_only:
        return True
    return any(
        member.name == parent_name
        for ancestor in _find_local_only_parents(workspace.root)
        for _, member in walk_teams(ancestor, read_profile)
    )


def find_parents(root: Root, target_name: str) -> Iterator[Profile]:
    """Yield each readable profile with a route, active or not, to the profile `target_name`."""
    for profile in _read_profiles_with_routes(root):
        if target_name in list_named_profiles(profile.config):
            yield profile


def _find_local_only_parents(root: Root) -> list[Profile]:
    """Return the readable local-only profiles that may have a team."""
    return [profile for profile in _read_profiles_with_routes(root) if profile.settings.local_only]


def _read_profiles_with_routes(root: Root) -> Iterator[Profile]:
    for name in root.list_profile_names():
        with suppress(ProfmanError):  # `check` reports an unreadable profile
            profile = root.read_profile(name)
            # Search the text first, since parsing every config is slow.
            if delegation.PROFILE_ROUTES in profile.get_text(CONFIG) and profile.settings:
                yield profile
