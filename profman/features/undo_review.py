"""Check the profiles as they would be after an undo or a redo."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from profman.checks.team import report_missing_target
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, filter_errors
from profman.hermes import delegation
from profman.hermes.layout import CONFIG, CRON_JOBS
from profman.hermes.other_endpoints import resolve_endpoints
from profman.hermes.route import Route
from profman.pipeline import cron
from profman.planning.credential_scopes import CredentialScopes
from profman.profile import FILES, Profile
from profman.store import managed
from profman.store.plan import MoveStep, Step, WriteStep
from profman.store.root import Root


@dataclass
class ReversalReview:
    """The result of `review_reversal`."""

    conflicts: list[Finding] = field(default_factory=list)
    """The errors that prevent the reversal, unless it is forced."""
    findings: list[Finding] = field(default_factory=list)
    derived_routes: list[Route] = field(default_factory=list)
    """The routes that revert to a derived model."""


def review_reversal(
    root: Root, recorded_steps: list[Step], edits: list[Step], moves: list[MoveStep]
) -> ReversalReview:
    """Check the result of `edits` and `moves`, which are `recorded_steps` adapted to later changes.

    A route that mixes restored and newer values could send an API key to the wrong server.
    """
    writes = {step.path.resolve(): step.after for step in edits if isinstance(step, WriteStep)}
    recorded_contents = {step.after for step in recorded_steps if isinstance(step, WriteStep)}
    review = ReversalReview()
    for name in root.list_profile_names():
        directory = root.get_profile_directory(name)
        paths = {file: (directory / file).resolve() for file in FILES}
        restored = {file: writes[path] for file, path in paths.items() if path in writes}
        if not restored and not moves:
            continue
        with suppress(ProfmanError):  # an undo must also work on an unparsable file
            current = root.read_profile(name)
            reverted = replace(current, contents={**current.contents, **restored})
            team_findings = list(_check_team(root, reverted, moves, is_edited=CONFIG in restored))
            review.conflicts += filter_errors(team_findings)
            review.findings += [finding for finding in team_findings if finding.level != "error"]
            if not restored:
                continue
            review.conflicts += filter_errors(managed.check_edit(root, current, reverted))
            if current.state.key_hosts or not recorded_contents.issuperset(restored.values()):
                review.conflicts += _find_new_leaks(current, reverted)
            review.derived_routes += _list_restored_derived_routes(current, reverted)
            if (directory / CRON_JOBS).exists():
                review.findings += cron.check_stopped_jobs(current, reverted, edits)
    return review


def _check_team(
    root: Root, profile: Profile, moves: list[MoveStep], *, is_edited: bool
) -> Iterator[Finding]:
    """Yield an error for each target of `profile` that `moves` remove.

    If `is_edited`, also yield a warning for each target that does not exist.
    """
    is_trashed = any(
        move.source == profile.path and move.path.parent == root.trash for move in moves
    )
    # Search the text first, since parsing every config would triple the duration of an undo.
    if is_trashed or delegation.PROFILE_ROUTES not in profile.get_text(CONFIG):
        return
    for name in delegation.list_target_profiles(profile.settings):
        directory = root.get_profile_directory(name)
        if any(move.path == directory for move in moves):
            continue
        if any(move.source == directory for move in moves):
            message = f"{profile.name} delegates to {name}, which would no longer exist."
            yield build_error(FindingCode.DELEGATE_ORPHANED, message)
        elif is_edited and not root.has_profile(name):
            yield report_missing_target(profile, name, root.has_profile).downgrade_to_warning()


def _list_restored_derived_routes(current: Profile, reverted: Profile) -> list[Route]:
    """Return the routes of `reverted` that use a derived model which `current` does not name."""
    # Search the text first, since parsing every config would triple the duration of an undo.
    models = [name for name in reverted.state.derived_from if name not in current.get_text(CONFIG)]
    if not models:
        return []
    return [route for route in reverted.routes.values() if route.model in models]


def _find_new_leaks(current: Profile, reverted: Profile) -> list[Finding]:
    """Return a finding for each credential that `reverted` misdirects and `current` does not."""
    scopes = CredentialScopes(current)
    for fingerprint, hosts in reverted.state.key_hosts.items():
        scopes.hosts[fingerprint] = [*scopes.hosts.get(fingerprint, []), *hosts]
    routes = resolve_endpoints(replace(reverted.settings, key_hosts=scopes.hosts)).values()
    existing_leaks = {
        (credential.value, route.base_url)
        for route in current.endpoints.values()
        for credential in route.misdirected_credentials
    }
    return [
        route.build_key_leak_finding(credential)
        for route in routes
        for credential in route.misdirected_credentials
        if not credential.is_inherited and (credential.value, route.base_url) not in existing_leaks
    ]
