"""Find files that several profiles share, and symbolic links into a profile's directory."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from profman.profile import FILES
from profman.store.plan import LinkStep
from profman.store.root import Root

_MAX_DEPTH = 3
"""Reaches `skills/CATEGORY/NAME`, without walking through the projects in a workspace."""

FileId = tuple[int, int]


class SharedFiles:
    """An index of the profiles that share a file through a symbolic link, hard link or bind mount."""

    def __init__(self, root: Root) -> None:
        self._root = root

    def list_other_profiles(self, name: str, file: str) -> list[str]:
        """Return the other profiles whose `file` is the same file as that of profile `name`."""
        file_id = _get_file_id(self._root.get_profile_directory(name) / file)
        readers = self._profiles_by_file.get((file, file_id), [])
        return [reader for reader in readers if reader != name]

    @cached_property
    def _profiles_by_file(self) -> dict[tuple[str, FileId | None], list[str]]:
        readers: dict[tuple[str, FileId | None], list[str]] = {}
        for name in self._root.list_profile_names():
            directory = str(self._root.get_profile_directory(name))
            for file in FILES:
                if file_id := _get_file_id(os.path.join(directory, file)):
                    readers.setdefault((file, file_id), []).append(name)
        return readers


def find_incoming_links(root: Root, directory: Path) -> Iterator[tuple[str, Path, Path]]:
    """Yield the profile name, path and relative target of each external link into `directory`."""
    for name in root.list_profile_names():
        if root.get_profile_directory(name) == directory:
            continue
        for link in list_profile_links(root, name, include_all_skills=True):
            target = _find_target(link.parent.resolve() / os.readlink(link), directory)
            if target is not None:
                yield name, link, target


def relocate_internal_links(
    directory: Path, old_directory: Path, new_directory: Path
) -> Iterator[LinkStep]:
    """Yield the edits of the links in `directory` that name `old_directory`, its former path."""
    for parent, _, names in directory.walk():
        relative_parent = parent.relative_to(directory)
        for name in names:
            link = parent / name
            if not link.is_symlink():
                continue
            link_target = os.readlink(link)
            if old_directory.name not in Path(link_target).parts:
                continue
            target = _find_target(old_directory / relative_parent / link_target, old_directory)
            if target is None:
                continue
            relocated = str(new_directory / target)
            if not os.path.isabs(link_target):
                relocated = os.path.relpath(relocated, new_directory / relative_parent)
            if relocated != link_target:
                yield LinkStep(link, link_target, relocated)


def _find_target(path: Path, directory: Path) -> Path | None:
    """Return `path` relative to `directory`, without following links, or None if it is outside."""
    normalized = Path(os.path.normpath(path))
    for alias in (directory, directory.parent.resolve() / directory.name):
        if normalized.is_relative_to(alias):
            return normalized.relative_to(alias)
    return None


def plan_link_update(link: Path, target: Path) -> LinkStep:
    """Return the step that points `link` at `target`. A relative link stays relative."""
    link_target = os.readlink(link)
    relative = os.path.relpath(os.path.realpath(target), link.parent.resolve())
    return LinkStep(link, link_target, str(target) if os.path.isabs(link_target) else relative)


def list_profile_links(
    root: Root, name: str, *, include_all_skills: bool = False
) -> Iterator[Path]:
    """Yield the symbolic links in profile `name`, down to `_MAX_DEPTH`.

    With `include_all_skills`, the depth is unlimited under `skills/`.
    """
    skipped_names = ("profiles", ".profman", "hermes-agent", "node", "sessions", "logs")
    directory = root.get_profile_directory(name)
    skills_prefix = str(directory / "skills") + os.sep
    top_entries = _list_entries(str(directory))
    stack = [(entry, 1) for entry in top_entries if entry.name not in skipped_names]
    while stack:
        entry, depth = stack.pop()
        is_unlimited = include_all_skills and entry.path.startswith(skills_prefix)
        if entry.is_symlink():
            yield Path(entry.path)
        elif entry.is_dir() and (depth < _MAX_DEPTH or is_unlimited):
            stack += [(child, depth + 1) for child in _list_entries(entry.path)]


def _list_entries(directory: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(directory))
    except OSError:
        return []


def _get_file_id(path: Path | str) -> FileId | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
