"""`delete`, and the trash: list, restore and empty."""

import os
from functools import partial
from pathlib import Path

from profman.features.rename import (
    check_external_references,
    edit_referring_profiles,
    require_movable_profile,
)
from profman.features.results import Item, Items
from profman.features.team_links import remove_from_teams, restore_team_links
from profman.features.use import activate_profile
from profman.finding_codes import FindingCode
from profman.findings import build_error, build_note, build_warning, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_count, format_suggestion
from profman.hermes.layout import DEFAULT, STATE
from profman.pipeline import path_relocation
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, feature
from profman.pipeline.workspace import Workspace
from profman.store import aliases, descriptions, files, history, identity, links, save, trash
from profman.store.plan import PROFILE_CHANGE_KEY, Change, MoveStep, WriteStep
from profman.store.session_identity import count_undelivered_replies


@feature
def delete_profile(context: Context, name: str) -> Changed:
    """Move a profile to the trash.

    Args:
        name: The profile name.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `name-invalid` if it is
            `default`; `gateway-running` if a gateway is using it; `link-broken` if another profile
            links into it and `force` is not set.
    """
    return commit_change(context, f"delete {name}", partial(_plan_delete, raw_name=name))


def _plan_delete(workspace: Workspace, raw_name: str) -> None:
    root = workspace.root
    name = require_movable_profile(workspace, raw_name, "deleted")
    for draft in edit_referring_profiles(workspace, name):
        if draft.state.delegate_to != name or draft.name == name:
            del workspace.drafts[draft.name]
            continue
        draft.state.delegate_to = ""
        draft.state.delegate_digest = ""
        message = f"The delegate retains the model and settings that were copied from {name}."
        draft.add_note(
            FindingCode.DELEGATE_ORPHANED,
            message,
            build_fix(Operation.DELEGATE_CLEAR, profile=draft.name),
        )
    remove_from_teams(workspace, name)
    for link_owner, link, _ in links.find_incoming_links(root, root.get_profile_directory(name)):
        message = f"{link} is a link into {name}, and would be broken."
        fix = "Replace the link with a copy first, or add --force."
        workspace.findings.append(
            build_error(FindingCode.LINK_BROKEN, message, fix).with_location(link_owner)
        )
    if reply_count := count_undelivered_replies(root, name):
        message = (
            f"Hermes discards {format_count(reply_count, 'undelivered message')} of this profile, "
            "and does not retry after a restore."
        )
        workspace.findings.append(
            build_warning(FindingCode.PROFILE_TRASHED, message).with_location(name)
        )
    workspace.profiles.append(name)
    workspace.steps += [
        MoveStep(root.get_profile_directory(name), trash.generate_trash_path(root, name)),
        *aliases.plan_alias_updates(root, name, None),
    ]
    workspace.changes.append(
        Change(name, PROFILE_CHANGE_KEY, str(root.get_profile_directory(name)), None)
    )
    if root.read_active_profile() == name:
        activate_profile(workspace, DEFAULT)
    inventory = trash.describe_contents(root.get_profile_directory(name))
    message = f"The profile contains {inventory}, and is retained until the trash is emptied."
    workspace.findings += [
        build_note(
            FindingCode.PROFILE_TRASHED, message, build_fix(Operation.TRASH_RESTORE, name)
        ).with_location(name),
        *check_external_references(root, name),
    ]


def _list_items(context: Context) -> Items:
    items = [
        Item(
            trash.parse_profile_name(directory),
            trash.describe_contents(directory),
            str(directory),
            own=True,
        )
        for directory in trash.list_directories(context.root)
    ]
    return Items(items=items)


@feature
def restore_profile(context: Context, name: str, new_name: str | None = None) -> Changed:
    """Restore the most recently deleted profile of a given name from the trash.

    Args:
        name: The name that the profile had when it was deleted.
        new_name: The name to restore it under. Defaults to `name`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the trash has no such profile; `profile-exists` if the
            target name is in use; `name-invalid` if `new_name` is invalid.
    """
    return commit_change(
        context, f"trash restore {name}", partial(_plan_restore, raw_name=name, new_name=new_name)
    )


def _plan_restore(workspace: Workspace, raw_name: str, new_name: str | None) -> None:
    root = workspace.root
    name = raw_name.strip().lower()
    deleted = trash.list_directories(root)
    matches = [directory for directory in deleted if trash.parse_profile_name(directory) == name]
    if not matches:
        hint = format_suggestion(name, map(trash.parse_profile_name, deleted))
        raise create_error(
            FindingCode.PROFILE_MISSING,
            f"The trash contains no profile {raw_name!r}.{hint}",
            build_fix(Operation.TRASH_LIST),
        )
    if not new_name and workspace.has_profile(name):
        message = f"A profile named {name} already exists."
        raise create_error(
            FindingCode.PROFILE_EXISTS,
            message,
            build_fix(Operation.TRASH_RESTORE, name, name=f"{name}-old"),
        )
    restored = workspace.require_unused_name(new_name or name)
    workspace.profiles.append(restored)
    restore_team_links(workspace, matches[-1], name, restored)
    if restored != name:
        path_relocation.relocate_trashed_settings(workspace, matches[-1], name, restored)
        path_relocation.relocate_directory(workspace, matches[-1], name, restored)
    if restored != name and not root.rules.is_legacy:
        workspace.steps += descriptions.record_previous_name(matches[-1], name)
    workspace.steps.append(MoveStep(matches[-1], root.get_profile_directory(restored)))
    workspace.changes.append(
        Change(restored, PROFILE_CHANGE_KEY, None, str(root.get_profile_directory(restored)))
    )
    state = root.create_unsaved_profile(name, {STATE: files.read_bytes(matches[-1] / STATE)}).state
    if state.runtime == "hermes":
        alias = aliases.plan_alias_creation(root, restored)
        if isinstance(alias, WriteStep):
            workspace.steps.append(alias)
    if older := matches[:-1]:
        message = (
            f"The trash still contains {format_count(len(older), 'older profile')} named {name}."
        )
        workspace.findings.append(
            build_note(FindingCode.PROFILE_TRASHED, message, build_fix(Operation.TRASH_LIST))
        )


@feature
def list_trash(context: Context, *, empty: bool = False) -> Items:
    """List the deleted profiles, and optionally remove them permanently.

    Args:
        empty: Whether to remove the listed profiles. This cannot be undone.

    Returns:
        One item for each profile that was in the trash.

    Raises:
        ProfmanError: `root-locked` if `empty` is set and another process holds the lock on the
            root; `disk-error` if a file operation fails.
    """
    root = context.root
    if not empty or context.dry_run or not trash.list_directories(root):
        return _list_items(context)
    with save.hold_root_lock(root):
        emptied = _list_items(context)
        deleted_ids = {
            profile_id
            for profile_id, directory in identity.get_directories_by_identity(root).items()
            if directory.parent == root.trash
        }
        history.purge_profiles(root, deleted_ids)
        files.make_directory(root.staging_directory)
        for directory in (Path(item.path) for item in emptied.items):
            # Move it first, so that a killed process leaves no partial profile in the trash.
            os.rename(directory, root.staging_directory / directory.name)
        save.clear_staging(root)
    message = f"Removed {format_count(len(emptied.items), 'profile')} permanently."
    emptied.findings.append(build_note(FindingCode.TRASH_EMPTIED, message))
    return emptied
