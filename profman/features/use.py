"""`use`: choose the active profile."""

from functools import partial

from profman.hermes.layout import DEFAULT
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, feature
from profman.pipeline.workspace import Workspace
from profman.store import files
from profman.store.plan import ACTIVE_PROFILE, Change, WriteStep
from profman.store.root import Root


@feature
def use_profile(context: Context, name: str) -> Changed:
    """Make a profile the active one.

    Args:
        name: The profile name.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist.
    """
    return commit_change(context, f"use {name}", partial(_plan_use, name))


def _plan_use(name: str, workspace: Workspace) -> None:
    profile_name = (
        DEFAULT if name.strip().lower() == DEFAULT else workspace.root.read_profile(name).name
    )
    workspace.profiles.append(profile_name)
    activate_profile(workspace, profile_name)


def activate_profile(workspace: Workspace, name: str) -> None:
    """Add a step to `workspace` that makes `name` the active profile, unless it already is."""
    if workspace.root.read_active_profile() != name:
        write, change = plan_activation(workspace.root, name)
        workspace.steps.append(write)
        workspace.changes.append(change)


def plan_activation(root: Root, name: str) -> tuple[WriteStep, Change]:
    """Return the write that makes `name` the active profile, and the change that describes it."""
    content = None if name == DEFAULT else f"{name}\n".encode()
    write = WriteStep(root.active_file, files.read_bytes(root.active_file), content)
    return write, Change(name, ACTIVE_PROFILE, root.read_active_profile(), name)
