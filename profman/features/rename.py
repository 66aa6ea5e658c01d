"""`rename`, and the search for references to a profile, which `delete` also uses."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from profman.features.team_links import rename_in_teams
from profman.features.use import activate_profile
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note, build_warning, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes.layout import DEFAULT
from profman.pipeline import path_relocation
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, feature
from profman.pipeline.workspace import Workspace
from profman.planning.draft import Draft
from profman.store import aliases, applied_fleets, descriptions, gateway, links, managed, paths
from profman.store.plan import Change, MoveStep
from profman.store.root import Root


@feature
def rename_profile(context: Context, old: str, new: str) -> Changed:
    """Rename a profile, and update the delegates, teams, paths, links and aliases that refer to it.

    Args:
        old: The current profile name.
        new: The new profile name.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if `old` does not exist; `name-invalid` if `old` is
            `default` or `new` is invalid; `profile-exists` if `new` is in use; `gateway-running` if
            a gateway is using the profile; `config-remote` if a config backend stores its settings.
    """
    return commit_change(context, f"rename {old} {new}", partial(_plan_rename, old=old, new=new))


def _plan_rename(workspace: Workspace, old: str, new: str) -> None:
    root = workspace.root
    name = require_movable_profile(workspace, old, "renamed")
    _require_local_config(root, name)
    new = workspace.require_unused_name(new)
    relocate_path = paths.create_path_rewriter(
        root.get_profile_directory(name), root.get_profile_directory(new)
    )
    for draft in edit_referring_profiles(workspace, name):
        if draft.state.delegate_to == name:
            draft.state.delegate_to = new
        path_relocation.relocate_settings(draft, relocate_path)
    rename_in_teams(workspace, name, new)
    path_relocation.relocate_directory(workspace, root.get_profile_directory(name), name, new)
    for link_owner, link, relative_target in links.find_incoming_links(
        root, root.get_profile_directory(name)
    ):
        step = links.plan_link_update(link, root.get_profile_directory(new) / relative_target)
        path_relocation.add_link_step(
            workspace, link_owner, root.get_profile_directory(link_owner), step
        )
        workspace.profiles.append(link_owner)
    if not root.rules.is_legacy:
        workspace.steps += descriptions.record_previous_name(root.get_profile_directory(name), name)
    workspace.profiles[:0] = [name, new]
    workspace.steps += [
        MoveStep(root.get_profile_directory(name), root.get_profile_directory(new)),
        *aliases.plan_alias_updates(root, name, new),
    ]
    workspace.changes.append(Change(name, "name", name, new))
    if root.read_active_profile() == name:
        activate_profile(workspace, new)
    workspace.findings += check_external_references(root, name)


def _require_local_config(root: Root, name: str) -> None:
    cause = ""
    with suppress(ProfmanError):  # a profile whose files do not parse can still be renamed
        cause = managed.find_remote_backend(root, root.read_profile(name))
    if cause:
        message = f"A config backend stores the settings of {name} under that name ({cause})."
        raise create_error(
            FindingCode.CONFIG_REMOTE, message, "Create a profile with the new name in Hermes."
        )


def require_movable_profile(workspace: Workspace, raw_name: str, verb: str) -> str:
    """Return the normalized `raw_name`, or raise if that profile's directory cannot be moved.

    `verb` is the past participle for the error message, such as "renamed".
    """
    root = workspace.root
    name = raw_name.strip().lower()
    if name == DEFAULT:
        message = f"default is the Hermes root directory, and cannot be {verb}."
        raise create_error(
            FindingCode.NAME_INVALID,
            message,
            build_fix(Operation.CREATE, "NAME", clone_from="default"),
        )
    if not root.has_profile(name):
        raise root.create_missing_profile_error(raw_name)
    gateway.require_releasable_profile(root, root.get_profile_directory(name))
    workspace.findings += gateway.check_profile_idle(root, name)
    return name


def edit_referring_profiles(workspace: Workspace, name: str) -> Iterator[Draft]:
    """Yield a draft of each profile that may delegate to `name` or refer to its directory."""
    pattern = re.compile(rb"delegate_to\W+%b|profiles[/\\]+%b" % (name.encode(), name.encode()))
    for other in workspace.root.list_profile_names():
        try:
            contents = workspace.root.read_profile(other).contents.values()
            if any(pattern.search(data) for data in contents if data):
                yield workspace.open_draft(other)
        except ProfmanError:
            continue  # an unreadable profile must not block the operation; `check` reports it


def check_external_references(root: Root, name: str) -> Iterator[Finding]:
    """Yield a finding for each fleet file or service outside `root` that refers to `name`."""
    for file, _ in applied_fleets.read_applied_fleets(root, [name]).values():
        message = (
            f"The next `{build_fix(Operation.APPLY)}` of {file} will create {name} again, if it is still "
            "listed there."
        )
        yield build_warning(
            FindingCode.FLEET_MANAGED, message, "Make the same change in the fleet file."
        ).with_location(name)
    units = (
        f".config/systemd/user/hermes-gateway-{name}.service",
        f"Library/LaunchAgents/ai.hermes.gateway-{name}.plist",
    )
    for path in filter(os.path.exists, (Path.home() / unit for unit in units)):
        message = f"The service {path} still starts a gateway for {name}."
        yield build_note(
            FindingCode.GATEWAY_SERVICE, message, "Disable and remove the service."
        ).with_location(name)
