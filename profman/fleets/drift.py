"""Detect edits that the next `apply` of a fleet file would revert."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.fleets.fleet_file import read_tables
from profman.fleets.profile_table import Table, apply_table
from profman.formats.text import format_list
from profman.pipeline.differences import diff_profile_snapshots
from profman.pipeline.team_setup import read_target_descriptions
from profman.planning.draft import Draft, ProfileEdit
from profman.profile import Profile
from profman.store.applied_fleets import AppliedFleets
from profman.store.root import Root

_MAX_LISTED_KEYS = 4


def check_fleet_drift(
    root: Root, applied: AppliedFleets, edits: dict[str, ProfileEdit]
) -> Iterator[Finding]:
    """Yield a warning for each profile in `applied` whose edit its fleet file would revert."""

    @cache
    def read_cached_tables(file: str) -> dict[str, Table]:
        with suppress(ProfmanError, OSError):
            return read_tables(Path(file))
        return {}

    for name, (file, piped_table) in applied.items():
        edit = edits[name]
        table = piped_table or read_cached_tables(file).get(name)
        changed = [change.key for change in diff_profile_snapshots(edit.before, edit.after)]
        drifted = _find_drifted_keys(root, edit.after, table) if table and changed else set()
        keys = [key for key in changed if key in drifted]
        if keys:
            key_list = format_list(keys, _MAX_LISTED_KEYS)
            message = f"The next `{build_fix(Operation.APPLY)}` of {file} will revert {key_list}."
            yield build_warning(
                FindingCode.FLEET_MANAGED, message, "Make the same change in the fleet file."
            ).with_location(name)


def _find_drifted_keys(root: Root, profile: Profile, table: Table) -> set[str]:
    """Return the keys that applying `table` would change in `profile`, without querying a server."""
    with suppress(ProfmanError):
        delegate_source = (
            root.read_profile(table["delegate_to"]) if "delegate_to" in table else None
        )
        draft = Draft(profile)
        targets = table.get("team", ())
        # The fleet may create a target that does not exist.
        team = read_target_descriptions(root, targets, pending=dict.fromkeys(targets))
        apply_table(draft, table, None, delegate_source, team)
        return {change.key for change in diff_profile_snapshots(profile, draft.build_profile())}
    return set()
