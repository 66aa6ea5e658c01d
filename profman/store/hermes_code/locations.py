"""Follow the `hermes` command through its launchers to the directory of its code."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
lazy import base64

STAMP = "install-stamp.json"
_PACKAGE = "hermes_cli"
_CHANNEL_COMMAND = re.compile(r"(hermes-(?:canary|[0-9a-f]{7,40}))(?:\.exe|\.cmd)?")
_LAUNCHER_NAME = re.compile(r"\.?hermes(-[\w-]+)?(\.exe|\.cmd|\.bat)?")
_ABSOLUTE = r"(?:/(?!/)|[A-Za-z]:[\\/])"
_QUOTED_PATH = re.compile(rf"""["']({_ABSOLUTE}[^"'\n]+)(?=["'])""")
_BARE_PATH = re.compile(rf"""(?<![\w"'/.}}])({_ABSOLUTE}[^\s"';:)]+)""")
_UNQUOTED_LINE = re.compile(rf"(?m)^(?:#!)?({_ABSOLUTE}.+)$")
_MAX_LAUNCHER_BYTES = 512 * 1024


class InstallationPaths(NamedTuple):
    """The directories and the executable of a Hermes installation."""

    code_directory: Path
    """The directory that contains the package `hermes_cli`."""
    resource_directory: Path
    """The directory of the install stamp and the bundled plugins. Only Nix separates the two."""
    program: Path | None


def find_command() -> str | None:
    """Return `hermes` on the PATH, or else the command of another release channel."""
    if command := shutil.which("hermes"):
        return command
    for directory in os.get_exec_path():
        with suppress(OSError):
            names = [name for name in os.listdir(directory) if name.startswith("hermes-")]
            for match in filter(None, map(_CHANNEL_COMMAND.fullmatch, sorted(names))):
                if command := shutil.which(match[1], path=directory):
                    return command
    return None


def find_location(root: Path, command: str | None) -> InstallationPaths | None:
    """Return the installation that `command` starts, or else the checkout under `root`."""
    if command and (location := _follow_launcher(Path(command), set())):
        return location
    checkout = root / "hermes-agent"
    if not _contains_code(checkout):
        return None
    prefixes = (checkout / name for name in (".hermes", ".venv", "venv"))
    programs = [*map(_find_program, prefixes), Path(command) if command else None]
    return InstallationPaths(checkout, checkout, next(filter(None, programs), None))


def _follow_launcher(command: Path, visited: set[Path]) -> InstallationPaths | None:
    """Return the installation that `command` starts, skipping the launchers in `visited`.

    Its `program` is the innermost launcher, since an outer one may set HOME or HERMES_HOME.
    """
    launcher = Path(os.path.realpath(command))
    if launcher in visited:
        return None
    visited.add(launcher)
    paths = _list_mentioned_paths(launcher)
    location = _find_code_in_paths(launcher, paths, visited) or _find_code_near_launcher(launcher)
    if location and not os.path.exists(location.resource_directory / STAMP):
        for path in (*paths, launcher.parent.parent / "share/hermes-agent"):
            if os.path.exists(path / STAMP) and not _contains_code(path):
                # This launcher exports the variables by which the code finds its resources.
                return InstallationPaths(location.code_directory, path, launcher)
    return location


def _find_code_in_paths(
    launcher: Path, paths: list[Path], visited: set[Path]
) -> InstallationPaths | None:
    for path in paths:
        is_launcher = _LAUNCHER_NAME.fullmatch(path.name) and os.path.isfile(path)
        if is_launcher and (location := _follow_launcher(path, visited)):
            return location
    for path in paths:
        if _contains_code(path):
            return InstallationPaths(path, path, launcher)
    for path in paths:
        prefix = path.parent.parent
        is_in_environment = path.name.startswith(("python", "hermes", "activate"))
        if is_in_environment and (code := _find_code_in_environment(prefix)):
            return InstallationPaths(code, code, _find_program(prefix) or launcher)
    return None


def _find_code_near_launcher(launcher: Path) -> InstallationPaths | None:
    """Return the installation in the bundle, environment or checkout that contains `launcher`."""
    prefix = launcher.parent.parent
    candidates = (
        launcher.parent,
        prefix / "hermes-agent",
        _find_code_in_environment(prefix),
        prefix,
        prefix.parent,
    )
    for code in candidates:
        if code and _contains_code(code):
            return InstallationPaths(code, code, launcher)
    return None


def _find_code_in_environment(prefix: Path) -> Path | None:
    for pattern in ("lib/python*/*-packages", "Lib/site-packages"):
        for site_directory in sorted(prefix.glob(pattern), reverse=True):
            for directory in _list_import_roots(site_directory):
                if _contains_code(directory):
                    return Path(os.path.normpath(directory))
    return None


def _list_import_roots(site_directory: Path) -> Iterator[Path]:
    """Yield `site_directory`, and the directories that editable installs add to it."""
    yield site_directory
    for finder in site_directory.glob("__editable__*hermes*finder.py"):
        if match := re.search(rf"""'{_PACKAGE}': (['"])(.+?)\1""", _read_text(finder)):
            yield Path(match[2].replace("\\\\", "\\")).parent
    for path_file in sorted(site_directory.glob("*.pth")):
        for line in _read_text(path_file).splitlines():
            if line.strip() and not line.startswith(("#", "import")):
                yield site_directory / line.strip()


def _list_mentioned_paths(launcher: Path) -> list[Path]:
    """Return the absolute paths in a script, or in the strings of a compiled launcher."""
    text = _read_text(launcher)
    for encoded in re.findall(r"b64decode\('([\w+/=]+)'\)", text):  # Hermes's hermes.cmd
        with suppress(ValueError):
            text += "\n" + base64.b64decode(encoded).decode(errors="replace")
    text = re.sub(r"[\x00-\x08\x0b-\x1f\ufffd]+", "\n", text)
    text = re.sub(r"(?m)^[ \t]*#(?!!).*", "", text)
    text = text.replace(" ~/", " $HOME/").replace("\\\\", "\\")
    text = text.replace('$(dirname "$0")', str(launcher.parent))
    text = text.replace("%~dp0", f"{launcher.parent}{os.sep}")
    text = re.sub(r"\$\{?\w+\}?|%\w+%", lambda match: os.path.expandvars(match[0]), text)
    names = []
    for line in re.findall(r"(?m)^[ \t]*exec (.+)", text):
        with suppress(ValueError):
            names += shlex.split(line)
    for pattern in (_QUOTED_PATH, _BARE_PATH, _UNQUOTED_LINE):
        names += pattern.findall(text)
    return [Path(os.path.normpath(name)) for name in dict.fromkeys(names) if os.path.isabs(name)]


def _read_text(file: Path) -> str:
    with suppress(OSError), open(file, "rb") as stream:
        return stream.read(_MAX_LAUNCHER_BYTES).decode(errors="replace")
    return ""


def _contains_code(directory: Path) -> bool:
    return os.path.isdir(directory / _PACKAGE)


def _find_program(prefix: Path) -> Path | None:
    program = shutil.which("hermes", path=f"{prefix / 'bin'}{os.pathsep}{prefix / 'Scripts'}")
    return Path(program) if program else None
