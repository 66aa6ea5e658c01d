"""Point the paths in a profile's files at its new directory, for clone, rename and restore."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_warning
from profman.formats import envfile, keypath, yamltree
from profman.formats.text import BOM, decode_utf8, format_list
from profman.hermes import file_kinds, layout
from profman.hermes.file_kinds import FileKind, RelativePath
from profman.pipeline.workspace import Workspace
from profman.planning.draft import Draft
from profman.profile import MAX_BYTES
from profman.store import files, links, paths, trees
from profman.store.plan import Change, LinkStep, WriteStep

_SEARCHED_KINDS = (FileKind.DATA, FileKind.CREDENTIAL)
_UNSEARCHED_DIRECTORIES = (".git", "__pycache__", *layout.DEPENDENCY_DIRECTORIES)
_BINARY_PROBE_BYTES = 4096
_MAX_LISTED_FILES = 100


def relocate_settings(draft: Draft, move_paths: paths.PathRewriter) -> None:
    """Apply `move_paths` to every string in `config.yaml` and `.env`."""
    for path, value in list(keypath.list_leaves(draft.config)):
        if not isinstance(value, str):
            continue
        text = move_paths(keypath.format_key_path(path), value)
        if text != value:
            draft.set_value(path, text)
    for name, line in envfile.get_assignment_lines(draft.dotenv_text).items():
        text = move_paths(name, line)
        if text != line:
            draft.set_dotenv(envfile.set_assignment_line(draft.dotenv_text, name, text))


def relocate_json_files(
    directory: Path, provider: str, move_paths: paths.PathRewriter
) -> Iterator[WriteStep]:
    """Yield the edits of cron jobs, hook approvals and the settings of the memory `provider`."""
    for path in _list_json_files(directory, provider):
        if not path.is_file() or path.is_symlink() or path.stat().st_size > MAX_BYTES:
            continue
        content = path.read_bytes()
        text = content.decode(errors="surrogateescape")
        relocated = move_paths(path.relative_to(directory).as_posix(), text)
        if relocated != text:
            yield WriteStep(path, content, relocated.encode(errors="surrogateescape"))


def relocate_directory(workspace: Workspace, directory: Path, old_name: str, new_name: str) -> None:
    """Plan the edits of the JSON files and links in `directory`, which may be in the trash."""
    old_directory = workspace.root.get_profile_directory(old_name)
    new_directory = workspace.root.get_profile_directory(new_name)
    move_paths = paths.create_path_rewriter(old_directory, new_directory)
    provider = _read_provider(directory)
    workspace.steps += relocate_json_files(directory, provider, move_paths)
    names = []
    for name in os.listdir(directory):
        kind = file_kinds.classify_path(workspace.root.rules, (name,), is_root=False)
        if kind in _SEARCHED_KINDS:
            names.append(name)
    for finding in check_stale_paths(directory, names, provider, old_directory, move_paths):
        workspace.findings.append(finding.with_location(new_name))
    for step in links.relocate_internal_links(directory, old_directory, new_directory):
        add_link_step(workspace, new_name, directory, step)


def check_stale_paths(
    directory: Path,
    names: Iterable[str],
    provider: str,
    old_directory: Path,
    move_paths: paths.PathRewriter,
) -> Iterator[Finding]:
    """Return a warning for text files that reference `old_directory` and are not rewritten.

    The search covers the top-level `names` of `directory`.
    """
    rewritten: set[RelativePath] = {(layout.CONFIG,), (layout.DOTENV,)}
    for json_path in _list_json_files(directory, provider):
        rewritten.add(json_path.relative_to(directory).parts)
    directory_names = {old_directory.name, old_directory.resolve().name}
    alternatives = b"|".join(re.escape(os.fsencode(name)) for name in directory_names)
    prefilter = re.compile(rb"[/\\](?:%b)(?![\w.-])" % alternatives)
    stale_files = []
    for parts, path in _walk_files(directory, names):
        if parts in rewritten:
            continue
        content = _read_small_text_file(path)
        if not prefilter.search(content):
            continue
        label = "/".join(parts)
        text = content.decode(errors="replace")
        if move_paths(label, text) != text:
            stale_files.append(label)
    if stale_files:
        message = (
            f"These files still contain paths into {old_directory}, and are not rewritten: "
            f"{format_list(stale_files, _MAX_LISTED_FILES)}."
        )
        yield build_warning(
            FindingCode.LINK_BROKEN,
            message,
            "Edit the paths that must point to the new profile directory.",
        )


def _walk_files(directory: Path, names: Iterable[str]) -> Iterator[tuple[RelativePath, str]]:
    """Yield the files under `names`. Skills come last, so that a truncated list has the others."""
    for name in sorted(names, key=lambda name: (name == "skills", name)):
        path = directory / name
        if _is_unsearched((name,)):
            continue
        if path.is_file():
            yield (name,), str(path)
        for parts, entry in trees.walk_entries(path, (name,), _is_unsearched):
            if entry.is_file(follow_symlinks=False):
                yield parts, entry.path


def _is_unsearched(parts: RelativePath) -> bool:
    return parts[-1] in _UNSEARCHED_DIRECTORIES


def _read_small_text_file(path: str) -> bytes:
    """Return the file's content, which is empty if it is binary, unreadable or over `MAX_BYTES`."""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(_BINARY_PROBE_BYTES)
        if b"\0" not in head and os.fstat(file.fileno()).st_size <= MAX_BYTES:
            return head + file.read()
    return b""


def _list_json_files(directory: Path, provider: str) -> list[Path]:
    candidates = [directory / layout.CRON_JOBS, directory / layout.HOOK_APPROVALS]
    if provider:
        candidates.append(directory / f"{provider}.json")
        candidates += sorted((directory / provider).glob("*.json"))
    return list(dict.fromkeys(candidates))


def relocate_trashed_settings(
    workspace: Workspace, directory: Path, old_name: str, new_name: str
) -> None:
    """Plan the edits of `config.yaml` and `.env` in the trashed profile `directory`."""
    root = workspace.root
    move_paths = paths.create_path_rewriter(
        root.get_profile_directory(old_name), root.get_profile_directory(new_name)
    )
    for file in (layout.CONFIG, layout.DOTENV):
        path = directory / file
        if path.is_symlink():
            continue  # other profiles may read the target
        try:
            content = files.read_bytes(path)
            draft = Draft(
                replace(root.create_unsaved_profile(old_name, {file: content}), path=directory)
            )
            relocate_settings(draft, move_paths)
            workspace.steps.append(WriteStep(path, content, draft.build_profile().contents[file]))
        except ProfmanError as error:
            message = f"The paths in {file} may still point into {old_name}: {error}"
            fix = f"Correct {root.get_profile_directory(new_name) / file} in an editor."
            workspace.findings.append(
                build_warning(FindingCode.FILE_UNPARSABLE, message, fix).with_location(new_name)
            )


def add_link_step(workspace: Workspace, profile_name: str, directory: Path, step: LinkStep) -> None:
    workspace.steps.append(step)
    key = f"link {step.path.relative_to(directory).as_posix()}"
    workspace.changes.append(Change(profile_name, key, step.before, step.after))


def _read_provider(directory: Path) -> str:
    path = directory / layout.CONFIG
    with suppress(ProfmanError):  # a profile whose config does not parse can still move
        text = decode_utf8(files.read_bytes(path) or b"", str(path)).removeprefix(BOM)
        return layout.get_memory_provider(yamltree.load_yaml(text, str(path)))
    return ""
