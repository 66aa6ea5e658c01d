"""Select the files of an archive to import, and merge them into an existing directory."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from profman.archives.tar_format import Members
from profman.hermes import file_kinds, layout
from profman.hermes.file_kinds import FileKind, RelativePath
from profman.hermes.rules import HermesRules
from profman.profile import FILES, MAX_BYTES
from profman.store.plan import WriteStep

_SKIPPED_KINDS = (
    FileKind.INTERNAL,
    FileKind.RUNTIME,
    FileKind.INSTALLATION,
    FileKind.MACHINE_STATE,
)
_LOGIN_KINDS = (FileKind.CREDENTIAL, FileKind.OAUTH, FileKind.MESSAGING)
"""The file kinds that are not imported into the root, where they would apply to every profile."""
_SENDER_FILES = (layout.HOOK_APPROVALS, ".op.env")
"""The files that are not imported, because they approve hooks or set variables outside `.env`."""
_PACKAGE_MARKERS = ("SKILL.md", "plugin.yaml", "HOOK.yaml")


class ImportSelection(NamedTuple):
    """The archive members to import, and the skipped top-level names by kind."""

    members: Members
    skipped: dict[FileKind, list[str]]


class MergePlan(NamedTuple):
    """The writes that merge archive members into an existing directory, and the conflicts."""

    steps: list[WriteStep]
    conflicts: list[str]
    """The archive's files and packages that differ from those on disk, and are not written."""


def select_members(rules: HermesRules, members: Members, *, is_root: bool) -> ImportSelection:
    """Return the members to import, excluding the four files that a draft manages."""
    selection = ImportSelection({}, defaultdict(list))
    kind_by_name = {}
    for path, member in members.items():
        name = path[0]
        if name in FILES:
            continue
        if name not in kind_by_name:
            kind_by_name[name] = _classify_name(rules, name, is_root=is_root)
        kind = kind_by_name[name]
        if kind not in _SKIPPED_KINDS and not (is_root and kind in _LOGIN_KINDS):
            selection.members[path] = member
        elif name not in selection.skipped[kind]:
            selection.skipped[kind].append(name)
    return selection


def merge_members(directory: Path, members: Members) -> MergePlan:
    """Plan the writes into `directory`. A skill, plugin or hook is never written partially."""
    merge = MergePlan([], [])
    existing_skills = {path.parent for path in directory.glob("skills/**/SKILL.md")}
    for unit, unit_members in _group_by_package(members).items():
        target = directory.joinpath(*unit)
        if (*unit, "SKILL.md") in unit_members and target not in existing_skills:
            # Hermes finds a skill by its name, in any category.
            target = min(
                (path for path in existing_skills if path.name == unit[-1]), default=target
            )
        files = {
            target.joinpath(*path[len(unit) :]): member for path, member in unit_members.items()
        }
        if all(_has_content(path, member.data) for path, member in files.items()):
            continue
        if not _is_blank(target) or not all(map(_is_writable, files)):
            merge.conflicts.append("/".join(unit))
            continue
        for path, member in files.items():
            if path.exists():
                merge.steps.append(WriteStep(path, path.read_bytes(), member.data))
            else:
                merge.steps.append(WriteStep(path, None, member.data, None, member.mode))
    return merge


def _classify_name(rules: HermesRules, name: str, *, is_root: bool) -> FileKind:
    if name.casefold() in (*_SENDER_FILES, *rules.file_lists["machine_paths"]):
        return FileKind.MACHINE_STATE
    if is_root and name == "profiles":
        return FileKind.MACHINE_STATE
    return file_kinds.classify_path(rules, (name,), is_root=is_root)


def _group_by_package(members: Members) -> dict[RelativePath, Members]:
    """Group `members` by their outermost package. Any other file is a group of its own."""
    packages = {path[:-1] for path in members if path[-1] in _PACKAGE_MARKERS}
    groups: defaultdict[RelativePath, Members] = defaultdict(dict)
    for path, member in members.items():
        parents = (path[:length] for length in range(2, len(path)))
        package = next((parent for parent in parents if parent in packages), path)
        groups[package][path] = member
    return groups


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _is_blank(path: Path) -> bool:
    """Return whether `path` is missing, or contains only whitespace."""
    if path.is_symlink():
        return False
    if path.is_dir():
        return all(map(_is_blank, path.iterdir()))
    if path.is_file():
        return path.stat().st_size <= MAX_BYTES and not path.read_bytes().strip()
    return not path.exists()


def _is_writable(path: Path) -> bool:
    nearest_parent = next(parent for parent in path.parents if os.path.lexists(parent))
    return nearest_parent.is_dir() and not path.is_dir()
