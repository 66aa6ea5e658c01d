"""`export`: write one profile or all profiles to an archive, without secrets."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from profman.archives import tar_format
from profman.archives.export_files import FileSelector
from profman.archives.redaction import redact_config
from profman.archives.tar_format import Archive, ArchivedProfile, ArchiveMember, Members
from profman.archives.teams import report_unexported_targets
from profman.finding_codes import FindingCode
from profman.findings import Finding, Report, build_note, build_warning, create_error
from profman.formats.text import format_list
from profman.hermes import file_kinds, layout, secrets, variables
from profman.hermes.file_kinds import FileKind
from profman.pipeline.context import Context, PathLike, feature
from profman.pipeline.workspace import run_for_each_profile
from profman.planning.draft import Draft
from profman.profile import Profile
from profman.state import ProfileState, SlotManagedKeys
from profman.store.secret_index import read_secret_index

_MAX_LISTED_KEYS = 100

_RENDERED_SUFFIXES = (".gif", ".jpeg", ".jpg", ".pdf", ".png", ".webp")


@dataclass(kw_only=True)
class Exported(Report):
    """The path of an archive, the profiles in it, and its number of files."""

    path: str
    profiles: list[str]
    files: int
    variables: list[str]
    """The variables that the receiver must set in `.env`."""
    dry_run: bool = False


@feature
def export_profile(
    context: Context, name: str, output: PathLike | None = None, *, memories: bool = False
) -> Exported:
    """Write a profile to a `.tar.gz` archive, without secrets.

    Args:
        name: The profile name.
        output: The archive path, or a directory for `NAME.tar.gz`. Defaults to the current
            directory.
        memories: Whether to include the memories.

    Returns:
        The archive's path and the variables that the receiver must set, with findings on what was
            omitted.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `usage` if `output` ends in
            `.zip`; `file-exists` if it exists and `force` is not set; `secret-in-config` if a
            secret cannot be redacted; `file-too-large` if the archive exceeds its limits.
    """
    profile = context.root.read_profile(name)
    target = _resolve_output_path(profile.name, Path(output or ""), context.force)
    index = read_secret_index(context.root)
    archived, findings = _pack_profile(
        index.attach_secrets(profile), FileSelector(index, memories=memories)
    )
    findings += report_unexported_targets(profile)
    return _write_export(context, target, Archive([archived]), findings)


@feature
def export_all_profiles(
    context: Context, output: PathLike | None = None, *, memories: bool = False
) -> Exported:
    """Write all profiles to one archive, with their delegate links and the active profile's name.

    Args:
        output: The archive path, or a directory for `profiles.tar.gz`. Defaults to the current
            directory.
        memories: Whether to include the memories.

    Returns:
        The archive's path and the variables that the receiver must set, with findings on what was
            omitted.

    Raises:
        ProfmanError: `profile-missing` if there is no profile; `usage` if `output` ends in `.zip`;
            `file-exists` if it exists and `force` is not set; `secret-in-config` if a secret cannot
            be redacted; `file-too-large` if the archive exceeds its limits.
    """
    root = context.root
    target = _resolve_output_path("profiles", Path(output or ""), context.force)
    content = Archive([], root.read_active_profile())
    findings: list[Finding] = []
    index = read_secret_index(root)
    selector = FileSelector(index, memories=memories)

    def add_profile(name: str) -> None:
        archived, profile_findings = _pack_profile(
            index.attach_secrets(root.read_profile(name)), selector, keeps_links=True
        )
        content.profiles.append(archived)
        findings.extend(finding.with_location(name) for finding in profile_findings)

    run_for_each_profile(root.select_profiles("*"), add_profile)
    return _write_export(context, target, content, findings)


def _write_export(
    context: Context, target: Path, content: Archive, findings: list[Finding]
) -> Exported:
    context.executor.run_write(tar_format.write_archive, target, content)
    return Exported(
        findings=findings,
        path=str(target),
        profiles=[archived.directory_name for archived in content.profiles],
        files=sum(len(archived.members) for archived in content.profiles),
        variables=sorted(
            {name for archived in content.profiles for name in archived.required_variables}
        ),
        dry_run=context.dry_run,
    )


def _pack_profile(
    profile: Profile, selector: FileSelector, *, keeps_links: bool = False
) -> tuple[ArchivedProfile, list[Finding]]:
    """Return the redacted files of `profile`, and findings on what was redacted or omitted.

    With `keeps_links`, the state retains its link to the delegate's source profile.
    """
    known_secrets = profile.stored_secrets
    draft = Draft(profile)
    state = profile.state
    replaced, omitted = redact_config(draft, known_secrets)
    draft.state = ProfileState(
        local_only=draft.state.local_only,
        runtime=state.runtime,
        preset=state.preset,
        persona=state.persona,
        derived_from=state.derived_from,
        replaced_by_on_demand=state.replaced_by_on_demand,
        compression_ratio=state.compression_ratio,
        delegate_to=state.delegate_to if keeps_links else "",
        main=SlotManagedKeys(flags=state.main.flags),
        delegate=SlotManagedKeys(flags=state.delegate.flags if keeps_links else {}),
    )
    redacted = draft.build_profile()
    contents = {file: redacted.contents[file] for file in (layout.CONFIG, layout.STATE)}
    members: Members = {
        (file,): ArchiveMember(data) for file, data in contents.items() if data is not None
    }
    _require_no_secrets(members, known_secrets)
    selection = selector.select_files(profile)
    archived = ArchivedProfile(
        profile.name,
        members | selection.members,
        variables.list_required_variables(redacted.settings),
    )
    findings = list(_report_redactions(replaced, omitted + selection.redacted))
    findings += _report_unscanned_files(selection.members)
    if phrases := file_kinds.format_paths(profile.rules, selection.omitted):
        message = f"Not exported: {'; '.join(phrases)}."
        if "memories" in selection.omitted[FileKind.DATA]:
            message += " Add --memories to include the memories."
        findings.append(build_note(FindingCode.EXPORT_WITHHELD, message))
    return archived, findings


def _resolve_output_path(name: str, output: Path, force: bool) -> Path:
    if output.is_dir():
        output = output / f"{name}.tar.gz"
    if output.suffix.lower() == ".zip":
        raise create_error(
            FindingCode.USAGE,
            "The output path ends in .zip, but the archive format is gzipped tar.",
            "Use an output path that ends in .tar.gz.",
        )
    if output.exists() and not force:
        raise create_error(
            FindingCode.FILE_EXISTS,
            f"{output} already exists.",
            "Choose another --output, or add --force.",
        )
    return output


def _require_no_secrets(members: Members, known_secrets: Collection[str]) -> None:
    """Raise if `members` still contain one of `known_secrets`, for example in a key name."""
    for (file,), member in members.items():
        text = member.data.decode()
        for secret in known_secrets:
            if secret not in text:
                continue
            start = text.index(secret)
            line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0].strip()
            message = f"{file} contains a secret in the line {secrets.mask_secrets(line, (), known_secrets)!r}."
            raise create_error(
                FindingCode.SECRET_IN_CONFIG, message, "Remove the secret, then export again."
            )


def _report_unscanned_files(members: Members) -> list[Finding]:
    """Return a note that names the documents and images, whose rendered text cannot be scanned."""
    paths = ["/".join(parts) for parts in members if parts[-1].lower().endswith(_RENDERED_SUFFIXES)]
    if not paths:
        return []
    message = f"Rendered text in these files was not scanned for secrets: {format_list(paths, 20)}."
    return [build_note(FindingCode.NOT_CHECKED, message, "Review them before sharing the archive.")]


def _report_redactions(replaced: list[str], omitted: list[str]) -> Iterator[Finding]:
    if replaced:
        message = f"Possible credentials were replaced by variables in: {format_list(replaced, _MAX_LISTED_KEYS)}."
        yield build_note(FindingCode.EXPORT_WITHHELD, message)
    if omitted:
        message = f"Excluded to protect secrets and external files: {'; '.join(omitted)}."
        fix = "To export these items, move their secrets to .env, and export again."
        yield build_warning(FindingCode.EXPORT_WITHHELD, message, fix)
