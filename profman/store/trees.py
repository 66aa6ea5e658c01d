"""Walk directory trees, and copy those of a profile into its clone."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

_CHUNK_BYTES = 64 * 1024
_STAT_BLOCK_BYTES = 512


def copy_entries(
    staging_directory: Path,
    source: Path,
    names: Iterable[str],
    final_directory: Path,
    is_excluded: Callable[[tuple[str, ...]], bool],
) -> None:
    """Copy the top-level `names` of `source`, even those that are links, to `staging_directory`.

    Nested links are adjusted for `final_directory`, to which the copy will be moved.
    `is_excluded` takes the path of a nested entry, relative to `source`.
    """
    names = tuple(names)

    def copy_directory(parts: tuple[str, ...]) -> None:
        copy = staging_directory.joinpath(*parts)
        copy.mkdir(exist_ok=True)
        with os.scandir(source.joinpath(*parts)) as entries:
            for entry in entries:
                if is_excluded((*parts, entry.name)):
                    continue
                target = os.path.join(copy, entry.name)
                if entry.is_symlink() and copy.name != "memories":
                    link = Path(entry.path)
                    link_target = _get_copied_link_target(link, source, names, final_directory)
                    os.symlink(link_target, target)
                elif entry.is_dir():
                    copy_directory((*parts, entry.name))
                elif entry.is_file():
                    _copy_file(entry, target)

    for name in names:
        if (source / name).is_dir():
            copy_directory((name,))
        elif (source / name).is_file():
            _copy_file(source / name, staging_directory / name)


def walk_entries(
    directory: Path | str, parts: tuple[str, ...], is_pruned: Callable[[tuple[str, ...]], bool]
) -> Iterator[tuple[tuple[str, ...], os.DirEntry[str]]]:
    """Yield each entry below `directory` breadth-first, with its path as an extension of `parts`.

    A link, or a directory for which `is_pruned` is true, is yielded but not entered.
    """
    queue = deque([(directory, parts)])
    while queue:
        parent, parent_parts = queue.popleft()
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            entry_parts = (*parent_parts, entry.name)
            yield entry_parts, entry
            if entry.is_dir(follow_symlinks=False) and not is_pruned(entry_parts):
                queue.append((entry.path, entry_parts))


def _copy_file(source: Path | os.DirEntry[str], target: Path | str) -> None:
    """Copy a file with its mode. The holes of a sparse file stay holes."""
    status = source.stat()
    allocated_bytes = getattr(status, "st_blocks", status.st_size) * _STAT_BLOCK_BYTES
    if allocated_bytes + _CHUNK_BYTES >= status.st_size:
        shutil.copy(source, target)
        return
    with open(source, "rb") as original, open(target, "wb") as copy:
        while block := original.read(_CHUNK_BYTES):
            if block == bytes(len(block)):
                copy.seek(len(block), os.SEEK_CUR)
            else:
                copy.write(block)
        copy.truncate()
    shutil.copymode(source, target)


def _get_copied_link_target(
    link: Path, source: Path, names: tuple[str, ...], final_directory: Path
) -> str:
    """Return the target for the copy of `link`: in the clone, or the same external path."""
    target = Path(os.path.realpath(link))
    for name in names:
        copied_path = (source / name).resolve()
        if target.is_relative_to(copied_path):
            new_target = final_directory / name / target.relative_to(copied_path)
            new_parent = final_directory / link.parent.relative_to(source)
            return os.path.relpath(new_target, new_parent)
    return str(target)


def has_content(path: Path) -> bool:
    """Return whether `path` is a file, or a directory that is not known to be empty."""
    if not path.is_dir():
        return path.exists()
    try:
        return any(path.iterdir())
    except PermissionError:
        return True
