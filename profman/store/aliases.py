"""Alias scripts, which make the command `nemo` run `hermes -p nemo`."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_note
from profman.store import files
from profman.store.installation import find_hermes_command
from profman.store.plan import WriteStep
from profman.store.root import Root, get_native_root

_MAX_SCRIPT_BYTES = 4096
_SCRIPT_MODE = 0o755
_PLAIN_SCRIPT_LINE_COUNT = 2


def get_alias_directory() -> Path:
    return Path.home() / ".local" / "bin"


def get_alias_path(name: str) -> Path:
    file_name = f"{name}.bat" if sys.platform == "win32" else name
    return get_alias_directory() / file_name


def plan_alias_creation(root: Root, name: str) -> WriteStep | Finding | None:
    """Return the step that creates the alias of profile `name`, or a note if the command exists.

    Return None if Hermes is not installed, or if the alias exists already.
    """
    hermes = find_hermes_command()
    if not hermes:
        return None
    path = get_alias_path(name)
    if _is_alias_script(root, path, name):
        return None
    if path.exists() or path.is_symlink() or shutil.which(name):
        return build_note(
            FindingCode.ALIAS_SKIPPED, f"No alias was created, because {name} is already a command."
        )
    if sys.platform == "win32":
        script = f"@echo off\r\n{_format_home_export(root)}hermes -p {name} %*\r\n"
    else:
        script = (
            f'#!/bin/sh\n{_format_home_export(root)}exec {shlex.quote(hermes)} -p {name} "$@"\n'
        )
    return WriteStep(path, None, script.encode(), None, _SCRIPT_MODE)


def plan_alias_updates(root: Root, old_name: str, new_name: str | None) -> list[WriteStep]:
    """Return the steps that point the aliases of `old_name` at `new_name`, or remove them (None)."""
    if not get_alias_directory().is_dir():
        return []
    steps = []
    for path in sorted(get_alias_directory().iterdir()):
        if not _is_alias_script(root, path, old_name):
            continue
        script = path.read_bytes()
        mode = files.get_mode(path)
        if not new_name:
            steps.append(WriteStep(path, script, None, mode))
            continue
        new_script = _build_command_pattern(old_name).sub(rb"\g<1>" + new_name.encode(), script)
        if path != get_alias_path(old_name):
            steps.append(WriteStep(path, script, new_script))
            continue
        steps.append(WriteStep(path, script, None, mode))
        new_path = get_alias_path(new_name)
        if not new_path.exists() and not shutil.which(new_name):
            steps.append(WriteStep(new_path, None, new_script, None, mode))
    return steps


def _format_home_export(root: Root) -> str:
    """Return the script lines that set HERMES_HOME to `root`. The native root needs none."""
    if root.path == get_native_root():
        return ""
    if sys.platform == "win32":
        return f'setlocal\r\nset "HERMES_HOME={str(root.path).replace("%", "%%")}"\r\n'
    return f"export HERMES_HOME={shlex.quote(str(root.path))}\n"


def _build_command_pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"(hermes'? -p )" + name.encode() + rb"(?= (\"\$@\"|%\*))")


def _is_alias_script(root: Root, path: Path, name: str) -> bool:
    """Return whether `path` is a plain alias script for the profile `name` in `root`."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_SCRIPT_BYTES:
        return False
    script = path.read_bytes()
    if not _build_command_pattern(name).search(script):
        return False
    home_export = _format_home_export(root)
    if home_export and home_export.encode() in script:
        return True
    return (
        len(script.splitlines()) == _PLAIN_SCRIPT_LINE_COUNT and root.path == Root.locate(None).path
    )
