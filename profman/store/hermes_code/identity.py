"""Read the version and the commit of a Hermes installation."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
lazy import hashlib
lazy import tomllib

from profman.store.hermes_code.cache import stat_paths
from profman.store.hermes_code.locations import STAMP, InstallationPaths

_REQUEST_PACKAGES = ("agent", "gateway", "hermes_cli", "plugins", "providers", "tools")
_PLACEHOLDER_VERSION = "0.0.0"


class BuildIdentity(NamedTuple):
    """The version and commit of a Hermes build."""

    version: str
    """The release that the code is based on. Empty if no file states one."""
    commit: str = ""
    is_ahead: bool = False
    """Whether the code has changes since that release."""


def read_identity(location: InstallationPaths) -> BuildIdentity:
    """Return the version and commit of the code at `location`.

    `__version__` is not read, and `pyproject.toml` is the last resort, since both lag the release.
    """
    code = location.code_directory
    stamp = _read_json(location.resource_directory / STAMP)
    head = _read_git_head(code)
    if version := _validate_version(stamp.get("baseVersion")):
        commit = str(stamp.get("commit") or "").strip()
        has_moved = bool(head and commit.strip("0")) and not head.startswith(commit)
        is_ahead = has_moved or bool(stamp.get("distance") or stamp.get("dirty"))
        return BuildIdentity(version, head or commit, is_ahead)
    wheels = [path.stem.partition("-")[2] for path in code.glob("hermes_agent-*.dist-info")]
    versions = map(_validate_version, [*wheels, _read_project_version(code)])
    version = next(filter(None, versions), "")
    is_ahead = bool(head) and not _is_tag(code, head)
    return BuildIdentity(version, head, is_ahead)


def read_gateway_identity(root: Path) -> BuildIdentity:
    """Return the build that a gateway, which may run in a container, recorded in `root`."""
    state = _read_json(root / "gateway_state.json")
    return BuildIdentity(
        _validate_version(state.get("code_version")), str(state.get("code_sha") or "")
    )


def fingerprint_code(location: InstallationPaths) -> str:
    """Return a digest of the path, size and modification time of the modules that build requests."""
    code = location.code_directory
    paths = [*map(str, code.glob("*.py")), str(location.resource_directory / STAMP)]
    for package in _REQUEST_PACKAGES:
        for directory, subdirectories, names in os.walk(code / package):
            subdirectories[:] = set(subdirectories) - {"__pycache__", "node_modules"}
            paths += [directory + os.sep + name for name in names if name.endswith(".py")]
    description = json.dumps([_read_git_head(code), stat_paths(sorted(paths))])
    return hashlib.sha256(description.encode()).hexdigest()[:16]


def _read_text(file: Path) -> str:
    with suppress(OSError, ValueError):
        return file.read_text(encoding="utf-8-sig").strip()
    return ""


def _read_json(file: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(data := json.loads(_read_text(file)), dict):
            return data
    return {}


def _read_project_version(code: Path) -> Any:
    if text := _read_text(code / "pyproject.toml"):
        with suppress(ValueError, KeyError, TypeError):
            return tomllib.loads(text)["project"]["version"]
    return ""


def _validate_version(version: Any) -> str:
    if not isinstance(version, str) or not re.fullmatch(r"v?\d{1,6}\.\d{1,6}[\w.+-]*", version):
        return ""
    return "" if version == _PLACEHOLDER_VERSION else version.removeprefix("v")


def _find_git_directories(checkout: Path) -> tuple[Path, Path]:
    """Return the directory of HEAD and that of the refs, which differ in a linked worktree."""
    pointer = _read_text(checkout / ".git").removeprefix("gitdir:").strip()
    directory = checkout / (pointer or ".git")
    return directory, directory / _read_text(directory / "commondir")


def _read_git_head(checkout: Path) -> str:
    directory, common_directory = _find_git_directories(checkout)
    head = _read_text(directory / "HEAD")
    if not head.startswith("ref:"):
        return head
    reference = head.removeprefix("ref:").strip()
    if commit := _read_text(common_directory / reference):
        return commit
    packed = _read_text(common_directory / "packed-refs")
    match = re.search(rf"(?m)^(\w+) {re.escape(reference)}$", packed)
    return match[1] if match else ""


def _is_tag(checkout: Path, commit: str) -> bool:
    _, common_directory = _find_git_directories(checkout)
    packed = _read_text(common_directory / "packed-refs")
    if f"{commit} refs/tags/" in packed or f"^{commit}" in packed:
        return True
    return commit in map(_read_text, common_directory.glob("refs/tags/*"))
