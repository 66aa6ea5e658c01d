"""The tools of `ask --tools`: a clock, a calculator, and read-only files."""

import codecs
import os
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from profman.agent.calculator import calculate
from profman.hermes import layout, secrets
from profman.store.root import Root, get_native_root

MAX_READ_BYTES = 6000
MAX_LISTED_ENTRIES = 200


def current_time() -> dict[str, str]:
    """The local date and time."""
    now = datetime.now().astimezone()
    return {"time": now.isoformat(timespec="seconds"), "weekday": now.strftime("%A")}


class FileTools:
    """Read-only tools for the files under `base_directory`, except profile files and secrets."""

    def __init__(self, base_directory: Path, root: Root) -> None:
        self._base_directory = base_directory.resolve()
        self._roots = {root, Root.locate(None), Root(get_native_root())}

    def list_files(self, path: str = ".") -> str:
        """List a directory. The path is relative to the working directory."""
        directory = self._resolve_allowed_path(path)
        names = sorted(
            f"{entry.name}/" if entry.is_dir() else entry.name for entry in directory.iterdir()
        )
        lines = names[:MAX_LISTED_ENTRIES]
        if len(names) > MAX_LISTED_ENTRIES:
            lines.append(f"... and {len(names) - MAX_LISTED_ENTRIES} more")
        return "\n".join(lines) or "(empty)"

    def read_file(self, path: str, offset: int = 0) -> str:
        """Read a text file, from a byte offset. The path is relative to the working directory."""
        file = self._resolve_allowed_path(path)
        if not file.is_file():
            raise ValueError(f"{path} is not a file")
        if any(os.path.samefile(file, secret) for secret in self._list_secret_files()):
            raise PermissionError(f"{path} is private")
        with open(file, "rb") as stream:
            stream.seek(max(offset, 0))
            data = stream.read(MAX_READ_BYTES + 1)
        if b"\0" in data:
            raise ValueError(f"{path} is not text")
        is_last = len(data) <= MAX_READ_BYTES
        text, decoded_byte_count = codecs.utf_8_decode(data[:MAX_READ_BYTES], "replace", is_last)
        return (
            text
            if is_last
            else f"{text}\n[cut; continue at offset {max(offset, 0) + decoded_byte_count}]"
        )

    def _resolve_allowed_path(self, path: str) -> Path:
        resolved_path = (self._base_directory / path).resolve()
        if not resolved_path.is_relative_to(self._base_directory):
            raise PermissionError(f"{path} is outside the working directory")
        path_parts = (*Path(path).parts, *resolved_path.relative_to(self._base_directory).parts)
        private_pattern = f"{secrets.SECRET_FILE}|{secrets.SUSPECT_FILE}"
        has_private_name = any(re.fullmatch(private_pattern, name, re.I) for name in path_parts)
        if has_private_name or self._is_private_profile_path(resolved_path):
            raise PermissionError(f"{path} is private")
        return resolved_path

    def _list_profile_directories(self) -> list[Path]:
        return [
            root.get_profile_directory(name)
            for root in self._roots
            for name in {layout.DEFAULT, *root.list_profile_names()}
        ]

    def _is_private_profile_path(self, path: Path) -> bool:
        """Return whether `path` is in a profile directory, but outside its `workspace`."""
        ancestors = [ancestor for ancestor in (path, *path.parents) if ancestor.exists()]
        parent_profiles = [
            directory
            for directory in self._list_profile_directories()
            if directory.exists() and any(map(directory.samefile, ancestors))
        ]
        is_in_workspace = any(
            path.is_relative_to(directory.resolve() / "workspace") for directory in parent_profiles
        )
        return bool(parent_profiles) and not is_in_workspace

    def _list_secret_files(self) -> list[Path]:
        """Return the profile files that contain secrets. Each may be a symlink to any location."""
        names = (layout.CONFIG, layout.DOTENV, "auth.json")
        paths = (
            directory / name for directory in self._list_profile_directories() for name in names
        )
        return [path for path in paths if path.exists()]


def build_standard_tools(base_directory: Path, root: Root) -> list[Callable[..., Any]]:
    """Return the standard tool functions, with file access limited to `base_directory`."""
    file_tools = FileTools(base_directory, root)
    return [current_time, calculate, file_tools.list_files, file_tools.read_file]
