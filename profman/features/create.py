"""`create`: create a blank profile, or clone an existing one."""

from functools import partial
from pathlib import Path
from typing import Unpack

from profman.finding_codes import FindingCode
from profman.findings import Finding, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_external_fix, build_fix
from profman.hermes import layout
from profman.hermes.route import MAIN
from profman.pipeline.cloning import CloneOptions, ProfileCloner
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, feature
from profman.pipeline.secondary_setup import set_up_secondary_slots
from profman.pipeline.slot_setup import set_up_slot
from profman.pipeline.workspace import Workspace
from profman.planning.draft import Draft
from profman.planning.persona import set_persona
from profman.request import Request
from profman.setup_options import Setup
from profman.store import aliases, descriptions, files, templates
from profman.store.plan import Change
from profman.store.root import Root, get_default_root


@feature
def create_profile(
    context: Context,
    /,
    name: str,
    *,
    clone_from: str | None = None,
    preset: str | None = None,
    persona: str | None = None,
    clone: bool = False,
    clone_all: bool = False,
    clone_channels: bool = False,
    memories: bool = True,
    skills: bool = True,
    alias: bool = True,
    description: str | None = None,
    **setup: Unpack[Setup],
) -> Changed:
    """Create a profile.

    Args:
        name: The name of the new profile.
        clone_from: The profile to copy.
        preset: The name or path of a preset to apply.
        persona: The name or path of a persona template. It overrides the preset's persona.
        clone: Whether to copy the active profile, if `clone_from` is not given.
        clone_all: Like `clone`, but also copy the workspace and the other data.
        clone_channels: Whether a clone keeps the messaging credentials and ports.
        memories: Whether a clone keeps the memories.
        skills: Whether the profile has skills.
        alias: Whether to create an alias script for a Hermes profile.
        description: The description of the profile.
        **setup: Route and tuning options, such as `model` and `temperature`. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `name-invalid` or `profile-exists` if `name` cannot be used;
            `profile-missing`, `preset-missing` or `persona-missing` if a source does not exist;
            `usage` if a source name is empty, or `clone_channels` has no source; `value-invalid`
            for an invalid option; the code of any config check or route probe that fails, such as
            `model-missing` or `server-unreachable`.
    """
    if "" in (clone_from, preset, persona):
        raise create_error(
            FindingCode.USAGE,
            "clone_from, preset and persona cannot be empty.",
            "Specify a non-empty name.",
        )
    copying = CloneOptions(clone_all, clone_channels, memories, skills, description)
    source = clone_from
    if not source and (clone or clone_all):
        source = context.root.resolve_active_profile()
    loaded_preset = templates.load_preset(preset, with_persona=not persona) if preset else None
    request = Request.from_options(setup, preset=loaded_preset, revalidate=bool(preset))
    plan = partial(
        _plan_profile,
        context,
        name=name,
        source=source,
        copying=copying,
        request=request,
        persona=persona,
        alias=alias,
    )
    return commit_change(context, f"create {name.strip().lower()}", plan)


def _plan_profile(
    context: Context,
    workspace: Workspace,
    *,
    name: str,
    source: str | None,
    copying: CloneOptions,
    request: Request,
    persona: str | None,
    alias: bool,
) -> None:
    draft = add_profile(workspace, name, source, copying)
    if not request.is_empty:
        set_up_slot(context.optional_servers, draft, MAIN, request)
    if request.preset:
        set_up_secondary_slots(context.optional_servers, draft, request.preset.secondary_slots)
    if persona:
        set_persona(draft, templates.load_persona(persona))
    if draft.state.runtime == "standalone" and not (source or request.runtime):
        draft.add_note(
            FindingCode.STANDALONE_ONLY,
            "Hermes was not found, so this is a standalone profile.",
            build_fix(Operation.ROUTE_SET, profile=draft.name, runtime="hermes"),
        )
    add_alias_and_usage_note(workspace, draft, alias=alias)


def add_profile(
    workspace: Workspace, name: str, source: str | None, copying: CloneOptions
) -> Draft:
    """Add the new profile `name` to `workspace`, as a clone of `source` if given. Return its draft."""
    root = workspace.root
    name = layout.normalize_profile_name(name)
    if copying.channels and not source:
        raise create_error(
            FindingCode.USAGE,
            "--clone-channels requires a source profile.",
            "Add --clone-from PROFILE.",
        )
    draft = workspace.add_profile(
        name, workspace.read_profile(source) if source else root.create_unsaved_profile(name)
    )
    populate_from_source = workspace.populators.get(draft.base.name) if source else None
    parts: list[str] = []
    clone = None
    if source:
        clone = ProfileCloner(draft, copying)
        clone.plan_files()
        parts = clone.parts
    else:
        _initialize_blank(workspace.root, draft)
    if layout.MANIFEST not in parts:
        draft.manifest = None

    def populate_directory(staging_directory: Path, final_directory: Path) -> None:
        if populate_from_source:  # a fleet may clone a profile that it also creates
            populate_from_source(staging_directory, final_directory)
        if clone:
            clone.copy_files(staging_directory, final_directory)
        if not copying.skills:
            (staging_directory / layout.NO_SKILLS).touch()
        if copying.description:
            path = staging_directory / layout.DESCRIPTION
            files.write_bytes(
                path, descriptions.rewrite_description(None, copying.description.strip(), path)
            )

    workspace.populators[draft.name] = populate_directory
    workspace.copied_parts[draft.name] = parts
    return draft


def _initialize_blank(root: Root, draft: Draft) -> None:
    """Set the runtime and the config version of a profile that has no source."""
    draft.state.runtime = "hermes" if root.is_hermes_root() else "standalone"
    # Hermes's migrations rewrite the values of a config whose version is older than Hermes's.
    # Without a version, it only renames keys that a new profile does not have.
    is_version_known = root.hermes.program or not (root.rules.is_assumed or root.rules.is_untested)
    if is_version_known and draft.state.runtime == "hermes":
        draft.set_value(("_config_version",), root.rules.defaults.config_version)


def add_alias(workspace: Workspace, draft: Draft) -> None:
    """Plan the alias script of a Hermes profile, or add a finding with the reason for skipping it."""
    if draft.state.runtime != "hermes":
        return
    outcome = aliases.plan_alias_creation(workspace.root, draft.name)
    if isinstance(outcome, Finding):
        draft.findings.append(outcome)
    elif outcome:
        workspace.steps.append(outcome)
        workspace.changes.append(Change(draft.name, "alias", None, str(outcome.path)))
        if workspace.root.path != get_default_root():
            message = f"The alias script in {outcome.path.parent} runs the profile from {workspace.root.path}."
            draft.add_note(FindingCode.ALIAS_ELSEWHERE, message)


def add_alias_and_usage_note(workspace: Workspace, draft: Draft, *, alias: bool) -> None:
    """Plan the alias script if `alias` is set, and add a note on how to run the new profile."""
    if alias:
        add_alias(workspace, draft)
    if draft.state.runtime == "standalone":
        command = build_fix(Operation.ASK, "Hello", profile=draft.name)
    else:
        command = build_external_fix("hermes", "-p", draft.name)
    message = f"{draft.name} is a {draft.state.runtime} profile."
    draft.add_note(FindingCode.PROFILE_CREATED, message, command, quiet=True)
