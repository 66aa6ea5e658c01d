"""Stable profile identities, which survive renames.

Hermes renames, deletes and copies profiles without notifying profman, so a name is no identifier.
Each directory that profman changes gets a marker: a random identity, with its inode and name.
A rename keeps the inode, and a restored backup keeps the name. Hermes's clone keeps neither.
The marker is the name of an empty directory, so it changes atomically and git ignores it.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from profman.hermes.layout import DEFAULT, PRIVATE
from profman.store import files, trash
from profman.store.root import Root

_IDENTITY_BYTES = 8


class _IdentityMarker(NamedTuple):
    """The fields of a marker, in the order in which its directory name joins them."""

    identity: str
    inode: str
    profile_name: str


def read_identity(root: Root, directory: Path) -> str:
    """Return the identity of the profile in `directory`, or an empty string if it has none."""
    if directory == root.path:
        return DEFAULT
    marker = _read_marker(directory)
    if marker is None:
        return ""
    if marker.profile_name == trash.parse_profile_name(directory) or marker.inode == _get_inode(
        directory
    ):
        return marker.identity
    return ""


def assign_identity(root: Root, directory: Path, identity: str = "") -> str:
    """Update the marker of `directory`, and return its identity.

    That is `identity` if it is given, or else the existing identity, or else a random one.
    """
    identity = identity or read_identity(root, directory) or os.urandom(_IDENTITY_BYTES).hex()
    if directory == root.path or not directory.is_dir():
        return identity
    marker = _IdentityMarker(identity, _get_inode(directory), trash.parse_profile_name(directory))
    previous_marker = _read_marker(directory)
    if previous_marker is None:
        files.make_directory(_get_marker_path(directory, marker))
    elif previous_marker != marker:
        os.rename(_get_marker_path(directory, previous_marker), _get_marker_path(directory, marker))
    return identity


def get_directories_by_identity(root: Root) -> dict[str, Path]:
    """Return the directory of each live or trashed profile, by identity."""
    directories = [
        *trash.list_directories(root),
        *map(root.get_profile_directory, root.list_profile_names()),
        root.path,
    ]
    # If a copy has the former name of the original, the original sorts last and overrides it.
    directories.sort(key=_has_original_inode)
    directories_by_identity = {}
    for directory in directories:
        if identity := read_identity(root, directory):
            directories_by_identity[identity] = directory
    return directories_by_identity


def _read_marker(directory: Path) -> _IdentityMarker | None:
    if not (directory / PRIVATE).is_dir():
        return None
    for name in os.listdir(directory / PRIVATE):
        if re.fullmatch(r"\w+\.\d+\.[^.]+", name):
            return _IdentityMarker(*name.split("."))
    return None


def _get_marker_path(directory: Path, marker: _IdentityMarker) -> Path:
    return directory / PRIVATE / ".".join(marker)


def _has_original_inode(directory: Path) -> bool:
    marker = _read_marker(directory)
    return marker is not None and marker.inode == _get_inode(directory)


def _get_inode(directory: Path) -> str:
    return str(directory.lstat().st_ino)
