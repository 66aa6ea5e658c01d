"""Keep the routes of teams correct when a profile is renamed, deleted or restored."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from profman.checks.delegation import build_team_fix
from profman.checks.team import report_missing_target
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes import delegation
from profman.hermes.layout import CONFIG, DOTENV
from profman.hermes.route import DELEGATE
from profman.pipeline.team_checks import find_parents, violates_local_only
from profman.pipeline.workspace import Workspace
from profman.planning import team, team_routes
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.store import files, history, identity
from profman.store.plan import MoveStep, WriteStep
from profman.store.root import Root


def rename_in_teams(workspace: Workspace, old: str, new: str) -> None:
    """Replace the target `old` with `new` in every team."""
    workspace.moved_names.append(new)
    for parent in find_parents(workspace.root, old):
        draft = workspace.open_draft(parent.name)
        team.remove_target(draft, new)  # a route to a former profile of that name
        team.rename_targets(draft, {old: new})


def remove_from_teams(workspace: Workspace, name: str) -> None:
    """Remove the target `name` from every team."""
    for parent in find_parents(workspace.root, name):
        if parent.name == name:
            continue
        draft = workspace.open_draft(parent.name)
        team.remove_target(draft, name)
        if name in delegation.list_target_profiles(parent.settings):
            message = f"The route to {name} was removed from the team."
            draft.findings.append(build_warning(FindingCode.DELEGATE_ORPHANED, message))


def restore_team_links(workspace: Workspace, directory: Path, old: str, new: str) -> None:
    """Restore the routes to the trashed profile in `directory`, and check its own routes.

    The profile was deleted as `old`, and is restored as `new`.
    """
    workspace.moved_names.append(new)
    restored = _read_trashed_profile(workspace.root, directory, new)
    with suppress(ProfmanError):  # a restore requires neither the history nor a valid config
        _check_trashed_team(workspace, restored)
    with suppress(ProfmanError):
        for parent_name, step in _find_route_removals(workspace.root, directory):
            _restore_route(workspace, parent_name, step, old, restored)


def _read_trashed_profile(root: Root, directory: Path, name: str) -> Profile:
    """Return the profile in `directory` as `name`. An unreadable file counts as absent."""
    contents: dict[str, bytes | None] = dict.fromkeys((CONFIG, DOTENV))
    for file in contents:
        with suppress(ProfmanError):
            contents[file] = files.read_bytes(directory / file)
    return root.create_unsaved_profile(name, contents)


def _check_trashed_team(workspace: Workspace, profile: Profile) -> None:
    for target in delegation.list_target_profiles(profile.settings):
        if target != profile.name and not workspace.has_profile(target):
            finding = report_missing_target(profile, target, workspace.has_profile)
            workspace.findings.append(finding.downgrade_to_warning())


def _find_route_removals(root: Root, directory: Path) -> Iterator[tuple[str, WriteStep]]:
    """Yield each config edit that was saved with the deletion of `directory`, and its profile."""
    profile_id = identity.read_identity(root, directory)
    names_by_id = {
        identity.read_identity(root, root.get_profile_directory(name)): name
        for name in root.list_profile_names()
    }
    for record in reversed(history.read_records(root)):
        if profile_id not in record.identities.values():
            continue
        steps, _ = history.read_steps(root, history.get_record_directory(root, record.number))
        if not any(isinstance(step, MoveStep) and step.profile == profile_id for step in steps):
            continue
        for step in steps:
            is_in_live_profile = step.profile and step.profile in names_by_id
            if isinstance(step, WriteStep) and step.path.name == CONFIG and is_in_live_profile:
                yield names_by_id[step.profile], step
        return


def _restore_route(
    workspace: Workspace, parent_name: str, step: WriteStep, old: str, restored: Profile
) -> None:
    """Restore the route to `old` that `step` removed from `parent_name`, or report its values."""
    previous = workspace.root.create_unsaved_profile(parent_name, {CONFIG: step.before})
    if old not in team.list_named_profiles(previous.config):
        return
    parent = workspace.read_profile(parent_name)
    if reason := _find_restore_conflict(workspace, parent, restored):
        _report_unrestored_route(workspace, previous, old, reason)
        return
    draft = workspace.open_draft(parent_name)
    if parent.contents[CONFIG] == step.after:
        draft.replace_files({CONFIG: step.before})
        team.rename_targets(draft, {old: restored.name})
        return
    team.restore_target(draft, previous, old, restored.name)
    if delegation.has_team(previous.settings) and not delegation.has_team(parent.settings):
        _reactivate_team(draft, previous, restored.name)


def _find_restore_conflict(workspace: Workspace, parent: Profile, restored: Profile) -> str:
    """Return why `parent` cannot get its route to `restored` back, or "" if it can."""
    if restored.name in team.list_named_profiles(parent.config):
        return f"{parent.name} already has a route to {restored.name}"
    with suppress(ProfmanError):  # Hermes cannot delegate to an unreadable profile
        if violates_local_only(workspace, parent.name, restored):
            return "it would give a local-only profile a hosted model"
    return ""


def _report_unrestored_route(
    workspace: Workspace, previous: Profile, old: str, reason: str
) -> None:
    values = [team_routes.format_route_values(previous, old, [])]
    if team_routes.get_default_target(previous.config) == old:
        values.append(f"default: {old}")
    message = f"The route to {old} was not restored, since {reason}."
    if dropped := "; ".join(filter(None, values)):
        message += f" These values are dropped: {dropped}"
    fix = build_fix(Operation.CONFIG_EDIT, profile=previous.name)
    finding = build_warning(FindingCode.CHANGED_ELSEWHERE, message, fix)
    workspace.findings.append(finding.with_location(previous.name))


def _reactivate_team(draft: Draft, previous: Profile, target_name: str) -> None:
    """Select the team's backend if deleting `target_name` ended the team, or else add a warning."""
    was_last_target = len(team.list_named_profiles(previous.config)) == 1
    has_new_delegate = DELEGATE in draft.base.routes and DELEGATE not in previous.routes
    if was_last_target and not has_new_delegate and not delegation.get_backend(draft.settings):
        draft.set_value(delegation.BACKEND, delegation.PROFILE_ROUTES)
        return
    message = (
        f"The route to {target_name} is restored, but inactive, since delegation.backend "
        f"is no longer {delegation.PROFILE_ROUTES}."
    )
    fix = build_team_fix(draft.name, team.list_named_profiles(draft.config))
    draft.findings.append(build_warning(FindingCode.CHANGED_ELSEWHERE, message, fix))
