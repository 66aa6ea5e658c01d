"""`apply`: create or update profiles from a fleet file."""

from functools import partial
from pathlib import Path

from profman.features import create
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.fleets.fleet_file import read_tables
from profman.fleets.profile_table import Table, apply_table
from profman.formats.text import format_list
from profman.hermes import layout
from profman.pipeline.cloning import CloneOptions
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, PathLike, feature
from profman.pipeline.executor import DryRunExecutor
from profman.pipeline.team_setup import read_target_descriptions
from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.planning.draft import Draft
from profman.store import applied_fleets, descriptions, files
from profman.store.plan import Change, WriteStep


@feature
def apply_fleet(context: Context, fleet: PathLike, *, check: bool = False) -> Changed:
    """Create or update profiles to match a fleet file, as one change.

    Args:
        fleet: The path of the fleet file.
        check: Whether to save nothing and only return drift, as a `fleet-drift` error finding.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `file-missing`, `file-unparsable` or `file-invalid` if the file cannot be
            used; `cycle` if profiles depend on each other; `secret-in-config` if the file contains
            a secret; `variable-unset` if a required variable has no value; the code of any config
            check or route probe that fails, such as `model-missing` or `server-unreachable`.
    """
    path = Path(fleet)
    if check:
        context.executor = DryRunExecutor()
    tables = read_tables(path)
    plan = partial(_plan_fleet, context, tables)
    result = commit_change(context, f"apply {path.name}", plan, probe=not check)
    context.executor.run_write(applied_fleets.record_applied_fleet, context.root, path, tables)
    if check:
        # profman's state file may be stale after a manual edit without the profile having drifted.
        result.profiles = list(dict.fromkeys(change.profile for change in result.changes))
        message = f"{format_list(result.profiles)} must change to match {path}."
        drift = build_error(FindingCode.FLEET_DRIFT, message, build_fix(Operation.APPLY, str(path)))
        result.findings = []
        if result.profiles:
            result.findings = [drift, *_list_unchecked_warnings(context)]
    return result


def _list_unchecked_warnings(context: Context) -> list[Finding]:
    """Return warnings that drift may be spurious, if a server was unreachable or not queried."""
    unreachable = context.used_servers.list_unreachable_errors() if context.used_servers else []
    if not unreachable and not context.offline:
        return []
    message = "The server could not be queried, so drift in the context length or reasoning_effort may be spurious."
    return [
        *(finding.downgrade_to_warning() for finding in unreachable),
        build_warning(FindingCode.NOT_CHECKED, message),
    ]


def _plan_fleet(context: Context, tables: dict[str, Table], workspace: Workspace) -> None:
    workspace.is_fleet = True
    run_for_each_profile(tables, partial(_plan_profile, context, tables, workspace))


def _plan_profile(
    context: Context, tables: dict[str, Table], workspace: Workspace, name: str
) -> None:
    table = tables[name]
    if workspace.has_profile(name) or name == layout.DEFAULT:
        draft = workspace.open_draft(name)
        if "description" in table:
            _plan_description(workspace, draft, table["description"])
    else:
        copying = CloneOptions(description=table.get("description"))
        draft = create.add_profile(workspace, name, table.get("clone_from"), copying)
    delegate_source = (
        workspace.read_profile(table["delegate_to"]) if "delegate_to" in table else None
    )
    pending = {member: other.get("description") for member, other in tables.items()}
    team = read_target_descriptions(workspace.root, table.get("team", ()), pending)
    apply_table(draft, table, context.optional_servers, delegate_source, team)
    if draft.is_new:
        create.add_alias(workspace, draft)
    draft.build_profile()


def _plan_description(workspace: Workspace, draft: Draft, description: str) -> None:
    path = draft.path / layout.DESCRIPTION
    before = descriptions.read_description(draft.path)
    desired = description.strip()
    if before != desired:
        stored = files.read_bytes(path)
        workspace.steps.append(
            WriteStep(path, stored, descriptions.rewrite_description(stored, desired, path))
        )
        workspace.changes.append(Change(draft.name, "description", before or None, desired))
        workspace.profiles.append(draft.name)
