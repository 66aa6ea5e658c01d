"""`import`: create profiles from an archive."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from profman.archives import import_files, teams
from profman.archives.import_keys import KeyIsolation, list_unconfigured_slots
from profman.archives.retargeting import retarget_routes
from profman.archives.tar_format import (
    Archive,
    ArchivedProfile,
    ArchiveMember,
    Members,
    read_archive,
)
from profman.checks.static import compute_route_digest
from profman.features.create import add_alias_and_usage_note
from profman.features.use import activate_profile
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_warning, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_external_fix, build_fix, chain_fixes
from profman.formats.text import format_list
from profman.hermes import executables, file_kinds, layout, network, soul, variables
from profman.hermes.executables import FileInfo
from profman.hermes.layout import DEFAULT
from profman.hermes.route import DELEGATE, MAIN
from profman.pipeline import path_relocation
from profman.pipeline.commit import Changed, commit_change
from profman.pipeline.context import Context, PathLike, feature
from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.planning.draft import Draft
from profman.profile import FILES, MAX_BYTES, Profile, create_file_too_large_error
from profman.request import Request
from profman.setup_options import Setup
from profman.store import gateway, paths
from profman.store.plan import Change
from profman.store.root import Root

_IMPORTED_DEFAULT_NAME = "imported-default"
_SENDER_VARIABLES = ("HERMES_HOME", "HERMES_PROFILE", *network.PROXY_VARIABLES)
"""Variables that are not imported. A proxy from an archive would see the requests to every server."""
_MAX_LISTED_CONFLICTS = 20
_MAX_LISTED_PROFILES = 20
_MAX_LISTED_VARIABLES = 30


@feature
def import_archive(
    context: Context,
    /,
    archive: PathLike,
    name: str | None = None,
    *,
    alias: bool = True,
    **setup: Unpack[Setup],
) -> Changed:
    """Create profiles from an archive that profman or Hermes exported.

    Args:
        archive: The path of the `.tar.gz` file.
        name: The name for the imported profile. In an archive of all profiles, it renames
            `default`.
        alias: Whether to create an alias script for each new Hermes profile.
        **setup: Route and tuning options for each imported profile. See `Setup`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `file-missing`, `archive-invalid` or `file-too-large` if the archive cannot be
            used; `name-invalid` or `profile-exists` if a profile name cannot be used; `usage` if
            `name` is given for an archive of all profiles that has no `default`; `key-leak` if one
            of the receiver's API keys would go to the archive's servers; the code of any config
            check or route probe that fails, such as `model-missing` or `server-unreachable`.
    """
    archive_path = Path(archive)
    content = read_archive(archive_path)
    request = Request.from_options(setup)
    plan = _ImportArguments(context, archive_path, content, request, name, alias).plan_profiles
    return commit_change(context, f"import {archive_path.name}", plan)


@dataclass(frozen=True)
class _ImportArguments:
    """The arguments of one `import`."""

    context: Context
    archive_path: Path
    content: Archive
    request: Request
    name: str | None
    alias: bool

    def plan_profiles(self, workspace: Workspace) -> None:
        names = _resolve_names(workspace, self.content, self.name)
        archived_profiles = {profile.directory_name: profile for profile in self.content.profiles}
        run_for_each_profile(
            archived_profiles, partial(self._plan_profile, workspace, archived_profiles, names)
        )
        _link_delegates(workspace)
        teams.link_teams(workspace, names)
        if self.content.active in names and _is_unused(workspace.root):
            activate_profile(workspace, names[self.content.active])

    def _plan_profile(
        self,
        workspace: Workspace,
        archived_profiles: dict[str, ArchivedProfile],
        names: dict[str, str],
        directory_name: str,
    ) -> None:
        draft = _unpack_profile(
            workspace, archived_profiles[directory_name], names, self.archive_path
        )
        _configure_routes(
            self.context, workspace, draft, archived_profiles[directory_name], self.request
        )
        if not draft.is_new:
            model = draft.get_route(MAIN).model
            if model:
                workspace.changes.append(Change(draft.name, "model", None, model))
        _report_missing_dependencies(draft, archived_profiles[directory_name])
        add_alias_and_usage_note(workspace, draft, alias=self.alias and draft.is_new)


def _configure_routes(
    context: Context,
    workspace: Workspace,
    draft: Draft,
    archived: ArchivedProfile,
    request: Request,
) -> None:
    """Apply `request` to `draft`, and isolate the receiver's API keys from the archive's servers."""
    isolation = KeyIsolation(workspace.root, archived.members)
    leaks = isolation.check_shared_credentials(draft)
    if leaks and not context.force:
        raise ProfmanError(*leaks)  # before `retarget_routes` sends its first request
    draft.findings += leaks
    retarget_routes(context.optional_servers, draft, request)
    isolation.mask_variables(draft)
    workspace.unconfigured_slots[draft.name] = list_unconfigured_slots(draft)


def _resolve_names(
    workspace: Workspace, content: Archive, requested_name: str | None
) -> dict[str, str]:
    """Map the name of each profile in the archive to the name that it is imported under."""
    names = {
        archived.directory_name: archived.directory_name.lower() for archived in content.profiles
    }
    if content.active is None:
        (directory_name,) = names
        if not requested_name and names[directory_name] == DEFAULT:
            message = "The archive contains the `default` profile, which cannot be replaced."
            raise create_error(FindingCode.NAME_INVALID, message, "Add --name NAME.")
        if not requested_name and workspace.has_profile(names[directory_name]):
            raise create_error(
                FindingCode.PROFILE_EXISTS,
                f"The profile {directory_name} already exists.",
                "Add --name NAME.",
            )
        return {directory_name: layout.normalize_profile_name(requested_name or directory_name)}
    default = next(
        (archived for archived in content.profiles if archived.directory_name == DEFAULT), None
    )
    if requested_name and not default:
        raise create_error(
            FindingCode.USAGE, "--name requires a `default` profile in the archive.", "Omit --name."
        )
    if requested_name:
        names[DEFAULT] = requested_name.strip().lower()
    if default and names[DEFAULT] == DEFAULT and not _check_default_is_free(workspace, default):
        names[DEFAULT] = _IMPORTED_DEFAULT_NAME
    if existing_names := [
        name for name in names.values() if name != DEFAULT and workspace.has_profile(name)
    ]:
        fix = "Rename the existing profiles first, or import into another directory with --home."
        raise create_error(
            FindingCode.PROFILE_EXISTS,
            f"These profiles already exist: {format_list(existing_names, _MAX_LISTED_PROFILES)}.",
            fix,
        )
    return names


def _check_default_is_free(workspace: Workspace, archived: ArchivedProfile) -> bool:
    """Return whether `archived` can become `default`. Warn if that is unused but unsafe to replace."""
    root = workspace.root
    if _is_default_in_use(root):
        return False
    profile = _parse_profile(root, archived)
    if conflicts := KeyIsolation(root, archived.members).list_root_conflicts(profile):
        code = FindingCode.IMPORT_KEY_WITHHELD
        reason = f"the profile would send your {format_list(conflicts, _MAX_LISTED_VARIABLES)} to the archive's servers"
    elif gateway.find_dedicated_pid(root.path) and _list_code(profile, archived.members):
        code = FindingCode.IMPORT_RUNS_CODE
        reason = "the running gateway would run the profile's code immediately"
    else:
        return True
    message = f"The archive's default profile is imported as {_IMPORTED_DEFAULT_NAME}. As default, {reason}."
    workspace.findings.append(
        build_warning(code, message, build_fix(Operation.USE, profile=_IMPORTED_DEFAULT_NAME))
    )
    return False


def _is_unused(root: Root) -> bool:
    return not set(root.list_profile_names()) - {DEFAULT} and not _is_default_in_use(root)


def _is_default_in_use(root: Root) -> bool:
    """Return whether `default` has a config or a persona that an import would overwrite."""
    if not root.has_profile(DEFAULT):
        return False
    default = root.read_profile(DEFAULT)
    has_persona = default.persona.strip() and not soul.is_stock_persona(root.rules, default.persona)
    return bool(has_persona or default.config.keys() - {"_config_version"})


def _parse_profile(root: Root, archived: ArchivedProfile) -> Profile:
    """Return the profile in `archived`, without access to the shell's variables."""
    contents = {file: archived.members[file,].data for file in FILES if (file,) in archived.members}
    if layout.CONFIG not in contents and layout.SOUL not in contents:
        message = "The archive contains neither config.yaml nor SOUL.md."
        raise create_error(FindingCode.ARCHIVE_INVALID, message, "Export the profile again.")
    for file, data in contents.items():
        if len(data) > MAX_BYTES:
            raise create_file_too_large_error(Path(archived.directory_name, file))
    return replace(root.create_unsaved_profile(archived.directory_name, contents), environ={})


def _unpack_profile(
    workspace: Workspace, archived: ArchivedProfile, names: dict[str, str], archive_path: Path
) -> Draft:
    """Add `archived` to `workspace` under its name in `names`, and return its draft."""
    root = workspace.root
    profile = _parse_profile(root, archived)
    is_root = archived.directory_name == names[archived.directory_name] == DEFAULT
    selection = import_files.select_members(root.rules, archived.members, is_root=is_root)
    skipped = file_kinds.format_paths(root.rules, selection.skipped)
    code = _list_code(profile, selection.members)
    profile = teams.add_archived_plugins(profile, selection.members)
    if is_root:
        draft = _replace_default_profile(workspace, profile)
        _merge_into_root(workspace, draft, selection.members, archive_path)
        if profile.dotenv:
            skipped.append(layout.DOTENV)
    else:
        draft = _add_new_profile(
            workspace, names[archived.directory_name], profile, selection.members
        )
        for variable in _SENDER_VARIABLES:
            if variable in profile.dotenv:
                draft.set_variable(variable, None)
                skipped.append(f"{variable} in {layout.DOTENV}")
    if skipped:
        draft.findings.append(
            build_warning(FindingCode.IMPORT_LEFT_OUT, f"Not imported: {'; '.join(skipped)}.")
        )
    if code:
        _report_code(root, draft, code, selection.members)
    # Only the receiver may decide which hosts profman sends an API key to.
    link = names.get(draft.state.delegate_to, "")
    draft.state = replace(
        draft.state, check_urls={}, key_hosts={}, delegate_to=link, delegate_digest=""
    )
    return draft


def _add_new_profile(workspace: Workspace, name: str, profile: Profile, members: Members) -> Draft:
    draft = workspace.add_profile(name, profile)
    workspace.populators[draft.name] = partial(_write_members, members)
    if profile.name not in (draft.name, DEFAULT):
        path_relocation.relocate_settings(
            draft, paths.create_path_rewriter(profile.path, draft.path)
        )
    return draft


def _write_members(members: Members, staging_directory: Path, final_directory: Path) -> None:
    for parts, member in members.items():
        path = staging_directory.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(member.data)
        path.chmod(member.mode)


def _replace_default_profile(workspace: Workspace, imported: Profile) -> Draft:
    root = workspace.root
    existing = _read_default_profile(root)
    contents = {
        **existing.contents,
        **imported.contents,
        layout.DOTENV: existing.contents[layout.DOTENV],
    }
    plugins = existing.rules.installed_plugins | imported.rules.installed_plugins
    rules = replace(existing.rules, installed_plugins=plugins)
    draft = Draft(replace(existing, rules=rules, contents=contents, environ={}))
    workspace.register_draft(draft, existing)
    workspace.changes.append(Change(DEFAULT, "config and persona", None, "from the archive"))
    return draft


def _read_default_profile(root: Root) -> Profile:
    """Return the `default` profile of `root`, or a blank one if it does not exist."""
    if root.has_profile(DEFAULT):
        return root.read_profile(DEFAULT)
    return root.create_unsaved_profile(DEFAULT, dict.fromkeys(FILES))


def _merge_into_root(
    workspace: Workspace, draft: Draft, members: Members, archive_path: Path
) -> None:
    merge = import_files.merge_members(workspace.root.path, members)
    workspace.steps += merge.steps
    if not merge.conflicts:
        return
    message = (
        "These local files differ from the archive's, and were kept: "
        f"{', '.join(merge.conflicts)}. The following command extracts the archived versions into ./{DEFAULT}."
    )
    member_names = [DEFAULT]
    if len(merge.conflicts) <= _MAX_LISTED_CONFLICTS:
        member_names = [f"{DEFAULT}/{path}" for path in merge.conflicts]
    fix = build_external_fix("tar", "-xzf", str(archive_path.absolute()), *member_names)
    draft.findings.append(build_warning(FindingCode.IMPORT_LEFT_OUT, message, fix))


def _link_delegates(workspace: Workspace) -> None:
    for draft in workspace.drafts.values():
        if draft.state.delegate_to:
            target = workspace.read_profile(draft.state.delegate_to)
            delegate = draft.build_profile().routes.get(DELEGATE)
            is_current = delegate and delegate.model == target.routes[MAIN].model
            draft.state.delegate_digest = compute_route_digest(target) if is_current else ""


def _report_missing_dependencies(draft: Draft, archived: ArchivedProfile) -> None:
    """Add warnings to `draft` for required variables that are unset, and for dangling links."""
    referenced = variables.list_referenced_variables(draft.settings)
    dropped = set(variables.list_referenced_variables(draft.base.settings)) - set(referenced)
    needed = dict.fromkeys([*referenced, *archived.required_variables])
    missing = [name for name in needed if not draft.dotenv.get(name) and name not in dropped]
    if missing:
        message = f"The profile requires {format_list(missing, _MAX_LISTED_VARIABLES)} in its .env."
        fix = chain_fixes(
            build_fix(Operation.CONFIG_SET, name, profile=draft.name)
            for name in missing[:_MAX_LISTED_VARIABLES]
        )
        draft.findings.append(build_warning(FindingCode.VARIABLE_UNSET, message, fix))
    if archived.dangling_links:
        message = (
            f"These links have no target in the archive: {format_list(archived.dangling_links)}."
        )
        draft.findings.append(
            build_warning(FindingCode.LINK_BROKEN, message, "Ask the sender for those files.")
        )


def _list_code(profile: Profile, members: Members) -> list[str]:
    files = {path: FileInfo(member.data, member.executable) for path, member in members.items()}
    return executables.list_command_settings(profile.settings) + executables.list_code_files(files)


def _report_code(root: Root, draft: Draft, code: list[str], members: Members) -> None:
    """Warn of `code`. If the shared gateway is running, add the marker that parks the profile."""
    message = f"The archive contains commands or code that Hermes will run: {', '.join(code)}."
    fix = f"Review the code in {draft.path} before running any hermes command on this profile."
    if draft.is_new and not root.rules.is_legacy and gateway.find_dedicated_pid(root.path):
        members[layout.PARKED_MARKER,] = ArchiveMember(b"")
        message += " The profile is parked, so that the running gateway does not start it."
        fix = f"Review the code in {draft.path}, then run `hermes -p {draft.name} gateway start`."
    draft.findings.append(build_warning(FindingCode.IMPORT_RUNS_CODE, message, fix))
