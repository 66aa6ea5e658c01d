"""Report and relink the teams of exported and imported profiles."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from profman.archives.tar_format import Members
from profman.checks.team import report_missing_target, report_shared_keys
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_note
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_list
from profman.hermes import delegation
from profman.pipeline.workspace import Workspace
from profman.planning import team
from profman.profile import Profile


def report_unexported_targets(profile: Profile) -> Iterator[Finding]:
    """Yield a note if an archive of `profile` alone lacks the targets of its team."""
    if targets := delegation.list_target_profiles(profile.settings):
        message = (
            f"{profile.name} delegates to {format_list(targets)}. The archive has only their "
            "names, so the receiver needs profiles with those names."
        )
        fix = build_fix(Operation.EXPORT, all=True)
        yield build_note(FindingCode.EXPORT_WITHHELD, message, fix)


def add_archived_plugins(profile: Profile, members: Members) -> Profile:
    """Return `profile` with the plugins in its archived `members` counted as installed."""
    names = frozenset(path[1] for path in members if path[0] == "plugins" and len(path) > 2)
    if not names:
        return profile
    installed = profile.rules.installed_plugins | names
    return replace(profile, rules=replace(profile.rules, installed_plugins=installed))


def link_teams(workspace: Workspace, names: Mapping[str, str]) -> None:
    """Rename the targets of each imported team, and report those outside the archive.

    `names` maps the name of each profile in the archive to the name that it is imported under.
    """
    for name in names.values():
        draft = workspace.open_draft(name)
        team.rename_targets(draft, names)
        profile = draft.build_profile()
        local_targets = []
        for target in delegation.list_target_profiles(profile.settings):
            if not workspace.has_profile(target):
                finding = report_missing_target(profile, target, workspace.has_profile)
                draft.findings.append(finding.downgrade_to_warning())
            elif target not in names.values():
                local_targets.append(target)
        if local_targets:
            draft.findings.append(replace(report_shared_keys(name, local_targets), level="warning"))
