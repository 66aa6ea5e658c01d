"""Read and write profile archives: gzipped tar files with one top-level directory, as in Hermes.

An archive of a complete root has one directory for each profile, and a manifest.
"""

import gzip
import io
import json
import posixpath
import stat
import tarfile
import time
import zlib
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats.tomlfile import require_known_format
from profman.store import files

MAX_BYTES = 256 * 1024 * 1024
MAX_MEMBERS = 50_000
MAX_LINKS = 500
_MAX_HEADER_BYTES = 1024 * MAX_MEMBERS
_MANIFEST_NAME = "profman-root.json"
_FORMAT_VERSION = 1
_VARIABLES_COMMENT_PREFIX = "Needs these variables: "


class ArchiveMember(NamedTuple):
    """The content and the executable flag of a file in an archive."""

    data: bytes
    executable: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644


Members = dict[tuple[str, ...], ArchiveMember]


class ArchivedProfile(NamedTuple):
    """The files and metadata of one profile in an archive."""

    directory_name: str
    members: Members
    required_variables: list[str]
    """The variables that were set in the sender's `.env`."""
    dangling_links: tuple[str, ...] = ()
    """The paths of the links whose target is not in the archive."""


class Archive(NamedTuple):
    """The content of a profile archive."""

    profiles: list[ArchivedProfile]
    active: str | None = None
    """The name of the active profile, or `None` for an archive of a single profile."""


class _BoundedGzipFile(gzip.GzipFile):
    """A gzip stream that raises instead of reading past the archive size limit.

    `tarfile` trusts the size that a header declares for a long name, and would read all of it.
    """

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0 or self.tell() + size > MAX_BYTES + _MAX_HEADER_BYTES:
            raise create_size_error()
        return super().read(size)


def write_archive(path: Path, content: Archive) -> None:
    """Write `content` to `path`. Raise `file-too-large` if it exceeds the archive limits."""
    members: Members = {}
    for profile in content.profiles:
        for parts, member in profile.members.items():
            members[profile.directory_name, *parts] = member
    required_variables = {
        profile.directory_name: profile.required_variables for profile in content.profiles
    }
    header = {}
    if content.active is not None:
        manifest = {
            "format": _FORMAT_VERSION,
            "active": content.active,
            "needs": required_variables,
        }
        members[_MANIFEST_NAME,] = ArchiveMember(json.dumps(manifest).encode())
    elif content.profiles[0].required_variables:
        header = {
            "comment": _VARIABLES_COMMENT_PREFIX + " ".join(content.profiles[0].required_variables)
        }
    if (
        len(members) > MAX_MEMBERS
        or sum(len(member.data) for member in members.values()) > MAX_BYTES
    ):
        raise create_size_error()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=4, pax_headers=header) as archive:
        for parts, member in members.items():
            info = tarfile.TarInfo("/".join(parts))
            info.size = len(member.data)
            info.mtime = int(time.time())
            info.mode = member.mode
            archive.addfile(info, io.BytesIO(member.data))
    files.write_bytes(path, buffer.getvalue())


def read_archive(path: Path) -> Archive:
    """Read the archive at `path`. Each link within a profile becomes a copy of its target.

    Raise `file-missing`, `archive-invalid` or `file-too-large` if it cannot be used.
    """
    members, directory_names, dangling_links, comment = _read_members(path)
    if manifest := members.pop((_MANIFEST_NAME,), None):
        active, required_variables = _read_manifest(manifest.data, path)
    else:
        listed = (
            comment.removeprefix(_VARIABLES_COMMENT_PREFIX).split()
            if comment.startswith(_VARIABLES_COMMENT_PREFIX)
            else []
        )
        active = None
        required_variables = dict.fromkeys(directory_names, listed)
    if (
        not directory_names
        or (active is None and len(directory_names) > 1)
        or any(len(parts) == 1 for parts in members)
    ):
        raise _create_archive_error("An archive must contain exactly one directory, the profile.")
    members_by_profile: dict[str, Members] = {
        directory_name: {} for directory_name in sorted(directory_names)
    }
    for parts, member in members.items():
        members_by_profile[parts[0]][parts[1:]] = member
    profiles = [
        ArchivedProfile(
            directory_name,
            members_by_profile[directory_name],
            [name for name in required_variables.get(directory_name, ()) if name.isidentifier()],
            tuple("/".join(link[1:]) for link in dangling_links if link[0] == directory_name),
        )
        for directory_name in members_by_profile
    ]
    return Archive(profiles, active)


def _read_manifest(data: bytes, path: Path) -> tuple[str, dict[str, list[str]]]:
    try:
        manifest: dict[str, Any] = json.loads(data)
        require_known_format(manifest, str(path), _FORMAT_VERSION)
        return str(manifest["active"]), {
            name: list(map(str, names)) for name, names in manifest["needs"].items()
        }
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise _create_archive_error(f"{_MANIFEST_NAME} in {path} is corrupt.") from None


def _read_members(path: Path) -> tuple[Members, set[str], list[tuple[str, ...]], str]:
    """Return the files, top-level directories, dangling links and comment of the archive `path`."""
    _require_file(path)
    members: Members = {}
    links: dict[tuple[str, ...], tuple[str, ...]] = {}
    directory_names = set()
    total_bytes = 0
    try:
        with _BoundedGzipFile(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for index, info in enumerate(archive):
                total_bytes += info.size
                if total_bytes > MAX_BYTES or index >= MAX_MEMBERS or len(links) > MAX_LINKS:
                    raise create_size_error()
                parts = _parse_member_path(info)
                if not parts or parts[0] == "__MACOSX" or parts[-1].startswith("._"):
                    continue
                if info.isdir() or len(parts) > 1:
                    directory_names.add(parts[0])
                if info.issym() or info.islnk():
                    links[parts] = _resolve_link_target(info, parts)
                elif info.isfile() and (file := archive.extractfile(info)):
                    members[parts] = ArchiveMember(file.read(), bool(info.mode & stat.S_IXUSR))
            comment = archive.pax_headers.get("comment", "")
    except tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError:
        raise _create_archive_error(f"{path} is not a complete .tar.gz archive.") from None
    return members, directory_names, _copy_links(members, links), comment


def _require_file(path: Path) -> None:
    if path.is_dir():
        raise create_error(
            FindingCode.ARCHIVE_INVALID,
            f"{path} is a directory.",
            "Specify an archive created by `export`.",
        )
    if not path.is_file():
        raise create_error(
            FindingCode.FILE_MISSING, f"The file {path} does not exist.", "Check the path."
        )


def create_size_error() -> ProfmanError:
    message = (
        f"An archive may contain up to 256 MiB in {MAX_MEMBERS:,} files, and {MAX_LINKS} links."
    )
    return create_error(
        FindingCode.FILE_TOO_LARGE, message, "Remove unnecessary files from the profile."
    )


def _parse_member_path(info: tarfile.TarInfo) -> tuple[str, ...]:
    """Return the path components of `info`. Raise if it is a device or escapes the archive."""
    path = PureWindowsPath(info.name)  # stricter than POSIX: parses both separators, and drives
    if path.anchor or ".." in path.parts or any(PureWindowsPath(part).drive for part in path.parts):
        raise _create_archive_error(f"{info.name!r} is a path outside the profile directory.")
    if info.isdev():
        raise _create_archive_error(f"{info.name!r} is a device, which an archive may not contain.")
    return path.parts


def _resolve_link_target(info: tarfile.TarInfo, parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return the target of the link `info`, relative to the archive root. Raise if it escapes."""
    directory_name = parts[0]
    target = info.linkname.replace("\\", "/")
    if PureWindowsPath(target).anchor:  # an absolute path on the sender's machine
        _, separator, rest = target.partition(f"/profiles/{directory_name}/")
        target = f"{directory_name}/{rest}" if separator else ".."
    elif info.issym():
        target = posixpath.join(*parts[:-1], target)
    first, *relative_parts = posixpath.normpath(target).split("/")
    if first != directory_name:
        raise _create_archive_error(
            f"{info.name!r} is a link to a path outside the profile directory."
        )
    return (directory_name, *relative_parts)


def _copy_links(
    members: Members, links: dict[tuple[str, ...], tuple[str, ...]]
) -> list[tuple[str, ...]]:
    """Add a copy of the target of each of `links` to `members`. Return the dangling links."""
    size = sum(len(member.data) for member in members.values())
    pending = dict(links)
    while ready := _list_resolvable_links(pending):
        for link in ready:
            target = pending.pop(link)
            copies = {
                (*link, *parts[len(target) :]): member
                for parts, member in members.items()
                if parts[: len(target)] == target
            }
            size += sum(len(member.data) for member in copies.values())
            members |= copies
            if size > MAX_BYTES or len(members) > MAX_MEMBERS:
                raise create_size_error()
    if not links:
        return []
    existing_paths = {parts[:depth] for parts in members for depth in range(len(parts) + 1)}
    return [link for link in links if link not in existing_paths]


def _list_resolvable_links(links: dict[tuple[str, ...], tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return the `links` whose target neither contains nor passes through one of `links`.

    Links in a cycle are never returned.
    """
    return [
        link
        for link, target in links.items()
        if not any(
            other[: len(target)] == target or target[: len(other)] == other for other in links
        )
    ]


def _create_archive_error(message: str) -> ProfmanError:
    return create_error(
        FindingCode.ARCHIVE_INVALID,
        message,
        Fix(t"Recreate the archive with `{build_fix(Operation.EXPORT)}`."),
    )
