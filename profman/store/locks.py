"""The advisory file locks that Hermes 1.0 takes: `flock` on POSIX, one locked byte on Windows."""

import errno
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.hermes.layout import CONFIG, DOTENV
from profman.hermes.rules import HermesRules
from profman.store import files

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

LOCKED_FILES = (CONFIG, DOTENV)
"""The files that Hermes edits under a lock, in the order in which it takes the locks."""
TIMEOUT_SECONDS = 60.0

_RETRY_SECONDS = 0.01
_CONTENTION_ERRORS = (errno.EAGAIN, errno.EACCES, errno.EDEADLK)
_UNWRITABLE_ERRORS = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EROFS)


class FileLocks:
    """A set of file locks. All are released before waiting for one, which prevents deadlock."""

    def __init__(self, rules: HermesRules) -> None:
        self._creates_files = not rules.is_legacy and not rules.is_assumed
        """If false, only existing lock files are used. Hermes 0.19 has none; 1.0 deletes none."""
        self._lock_paths: set[Path] = set()
        self._descriptors: dict[tuple[int, int], int] = {}
        """By device and inode, since several paths can name one lock file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, paths: Iterable[Path]) -> None:
        """Acquire the lock of each of `paths` that Hermes locks.

        Previously acquired locks are released, unless they include all the requested ones.
        """
        locked_paths = [path for path in paths if path.name in LOCKED_FILES]
        locked_paths.sort(key=lambda path: LOCKED_FILES.index(path.name))
        lock_paths = [get_lock_path(path) for path in locked_paths]
        if self._lock_paths.issuperset(lock_paths):
            return
        self.release()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while busy_path := self._acquire_until_busy(lock_paths):
            self.release()
            if time.monotonic() >= deadline:
                message = (
                    f"Another process holds the lock {busy_path} (timeout: {TIMEOUT_SECONDS:g} s)."
                )
                raise create_error(
                    FindingCode.FILE_LOCKED,
                    message,
                    "Wait for the Hermes process that holds the lock, or stop it.",
                )
            time.sleep(_RETRY_SECONDS)
        self._lock_paths = set(lock_paths)

    def release(self) -> None:
        self._lock_paths = set()
        while self._descriptors:
            _, descriptor = self._descriptors.popitem()
            _unlock_and_close(descriptor)

    def _acquire_until_busy(self, lock_paths: list[Path]) -> Path | None:
        """Acquire `lock_paths` in order. Return the first that another process holds, or None."""
        for path in lock_paths:
            if not self._try_acquire_lock(path):
                return path
        return None

    def _try_acquire_lock(self, lock_path: Path) -> bool:
        """Acquire one additional lock without blocking. Return False if another process holds it."""
        if not self._creates_files and not lock_path.exists():
            return True
        descriptor = _open_lock_file(lock_path)
        if descriptor is None:
            return True
        file_id = _get_file_id(descriptor)
        if file_id in self._descriptors:
            os.close(descriptor)
            return True
        if not _try_lock(descriptor):
            os.close(descriptor)
            return False
        self._descriptors[file_id] = descriptor
        try:
            return _get_file_id(lock_path) == file_id
        except FileNotFoundError:
            return False


def get_lock_path(path: Path) -> Path:
    """Return the lock file path for `path`. For a symlink, prefer its target's directory."""
    if path.is_symlink():
        shared_path = Path(os.path.realpath(path) + ".lock")
        if shared_path.exists() or os.access(shared_path.parent, os.W_OK):
            return shared_path
    return path.with_name(f"{path.name}.lock")


def is_locked(lock_path: Path, windows_offset: int) -> bool:
    """Return whether `lock_path` is locked. On Windows, the byte at `windows_offset` is tested."""
    try:
        descriptor = os.open(lock_path, os.O_RDONLY)
    except FileNotFoundError, PermissionError:
        return False
    os.lseek(descriptor, windows_offset, os.SEEK_SET)
    if _try_lock(descriptor):
        _unlock_and_close(descriptor)
        return False
    os.close(descriptor)
    return True


def _open_lock_file(lock_path: Path) -> int | None:
    """Open or create `lock_path`. Return None if it cannot be created."""
    try:
        descriptor = os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return _open_existing_file(lock_path)
    except OSError as cause:
        if cause.errno not in _UNWRITABLE_ERRORS:
            raise
        return None
    files.copy_owner(lock_path, lock_path.parent)
    return descriptor


def _open_existing_file(lock_path: Path) -> int:
    try:
        return os.open(lock_path, os.O_RDWR)  # NFS locks only a file that is open for writing
    except OSError as cause:
        if cause.errno not in _UNWRITABLE_ERRORS:
            raise
        return os.open(lock_path, os.O_RDONLY)


def _get_file_id(file: int | Path) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _try_lock(descriptor: int) -> bool:
    """Lock `descriptor`. Return False on contention, and True if locking is unsupported."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as cause:
        return cause.errno not in _CONTENTION_ERRORS
    return True


def _unlock_and_close(descriptor: int) -> None:
    # Closing alone releases late on Windows, and not at all while a forked child lives.
    with suppress(OSError):
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)
