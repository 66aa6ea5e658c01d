"""Read and write files and directories, preserving owners, modes and links."""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, create_error
from profman.formats.text import decode_utf8, normalize_file_text
from profman.profile import MAX_BYTES, PRIVATE_MODE, create_file_too_large_error

MAX_PROMPT_BYTES = 4 * MAX_BYTES
GITIGNORE = ".gitignore"
PRIVATE_DIRECTORY_MODE = 0o700

_FIRST_READ_SIZE = 64 * 1024
_REPLACE_UNSUPPORTED_ERRORS = (errno.EBUSY, errno.EXDEV, errno.EROFS, errno.EACCES)


def read_bytes(path: Path) -> bytes | None:
    """Return the content of `path`, or None if it does not exist.

    Raise `ProfmanError` if it is unreadable or larger than `MAX_BYTES`.
    """
    try:
        with open(path, "rb") as file:
            # `read` allocates the size that it is asked for, and most files are small.
            data = file.read(_FIRST_READ_SIZE)
            if len(data) == _FIRST_READ_SIZE:
                data += file.read(MAX_BYTES + 1 - len(data))
    except FileNotFoundError:
        return None
    except OSError as cause:
        raise create_disk_error(cause) from cause
    if len(data) > MAX_BYTES:
        raise create_file_too_large_error(path)
    return data


def read_text(path: Path) -> str:
    """Return the normalized text of `path`. Raise `ProfmanError` if it is missing or not UTF-8."""
    data = read_bytes(path)
    if data is None:
        raise create_error(
            FindingCode.FILE_MISSING, f"The file {path} does not exist.", "Check the path."
        )
    return normalize_file_text(decode_utf8(data, str(path)))


def create_disk_error(cause: OSError) -> ProfmanError:
    prefix = f"{cause.filename}: " if cause.filename else ""
    message = f"{prefix}{cause.strerror or cause}."
    fix = "Check the path, its permissions and the free space, then try again."
    return create_error(FindingCode.DISK_ERROR, message, fix)


def get_mode(path: Path) -> int | None:
    """Return the permission bits of `path`, or None if it does not exist."""
    try:
        mode = stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None
    # Windows has no modes. A file there is as private as the user's directory.
    return PRIVATE_MODE if sys.platform == "win32" else mode


def get_temporary_path(path: Path) -> Path:
    """Return the path of the temporary file through which `path` is replaced."""
    target = path.resolve()
    return target.with_name(f".{target.name}.profman-new")


def write_bytes(path: Path, data: bytes, mode: int | None = None) -> None:
    """Write `data` to `path`, following links. Keep its owner, and its mode unless `mode` is set."""
    target = path.resolve()
    make_directory(target.parent)
    exists = target.exists()
    if exists and target.stat().st_nlink > 1:
        _overwrite_file(target, data, mode)
        return
    try:
        _replace_file_atomically(target, data, mode or get_mode(target) or PRIVATE_MODE)
    except OSError as cause:
        if not exists or cause.errno not in _REPLACE_UNSUPPORTED_ERRORS:
            raise
        _overwrite_file(target, data, mode)


def _open_private_file(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_MODE)


def _replace_file_atomically(target: Path, data: bytes, mode: int) -> None:
    temporary_path = get_temporary_path(target)
    temporary_path.unlink(missing_ok=True)
    try:
        with open(temporary_path, "xb", opener=_open_private_file) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        copy_owner(temporary_path, target if target.exists() else target.parent)
        os.chmod(temporary_path, mode)
        os.replace(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _overwrite_file(target: Path, data: bytes, mode: int | None) -> None:
    """Overwrite a file in place, preserving a hard link or a bind mount.

    The write is not atomic; the journal repairs a partial write.
    """
    if mode:
        os.chmod(target, mode)
    with open(target, "r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def read_link_target(path: Path) -> str | None:
    """Return the target of `path`, or None if it is not a symbolic link."""
    return os.readlink(path) if path.is_symlink() else None


def replace_link(path: Path, target: str) -> None:
    """Atomically replace `path` with a symbolic link to `target`."""
    temporary_path = path.with_name(f".{path.name}.profman-new")
    temporary_path.unlink(missing_ok=True)
    temporary_path.symlink_to(target, target_is_directory=path.is_dir())
    copy_owner(temporary_path, path.parent)
    os.replace(temporary_path, path)


def make_directory(path: Path, mode: int = 0o777) -> None:
    """Create the directory `path` and its missing parents, each with the owner of its parent."""
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(mode, exist_ok=True)
        copy_owner(path, path.parent)


def make_private_directory(path: Path) -> None:
    """Create the directory `path`, unreadable by other users and ignored by git."""
    make_directory(path, PRIVATE_DIRECTORY_MODE)
    gitignore = path / GITIGNORE
    if not gitignore.exists() or not gitignore.stat().st_size:
        gitignore.write_bytes(b"*\n")
        copy_owner(gitignore, path)


def remove_tree(path: Path) -> None:
    """Remove `path` recursively if it exists, including read-only entries. Links are not followed."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for entry in (path, *path.rglob("*")):
            if not entry.is_symlink():
                entry.chmod(entry.stat().st_mode | stat.S_IWUSR)
        shutil.rmtree(path)


def copy_owner(path: Path, reference_path: Path) -> None:
    """Set the owner of `path` to that of `reference_path`, if permitted (as it is for root)."""
    if sys.platform != "win32":
        expected = reference_path.stat()
        actual = path.lstat()
        if (expected.st_uid, expected.st_gid) != (actual.st_uid, actual.st_gid):
            with suppress(PermissionError):
                os.lchown(path, expected.st_uid, expected.st_gid)


def copy_owner_recursively(directory: Path, reference_path: Path) -> None:
    """Set the owner of `directory` and all its entries to that of `reference_path`."""
    if directory.stat().st_uid != reference_path.stat().st_uid:
        for path in (directory, *directory.rglob("*")):
            copy_owner(path, reference_path)


def create_broken_link_error(link: Path, target: str) -> Finding:
    message = f"{link} is a link to {target}, which does not exist."
    return build_error(
        FindingCode.LINK_BROKEN, message, "Correct the target of the link, or remove the link."
    )
