"""The names of the files and directories in a Hermes profile, and the rules for profile names."""

import re
import sys
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.formats import keypath

DEFAULT = "default"
CONFIG = "config.yaml"
DOTENV = ".env"
SOUL = "SOUL.md"
STATE = "profman.toml"
DESCRIPTION = "profile.yaml"
MANIFEST = "distribution.yaml"
AUTH = "auth.json"
PROFILE_FILES = (CONFIG, DOTENV, SOUL, DESCRIPTION, AUTH, "state.db")
HOOK_APPROVALS = "shell-hooks-allowlist.json"
PARKED_MARKER = "gateway.parked"
CODE_DIRECTORIES = ("plugins", "hooks", "scripts")
DEPENDENCY_DIRECTORIES = ("node_modules", ".venv", "venv")
CRON_JOBS = "cron/jobs.json"
PRIVATE = ".profman"
NO_SKILLS = ".no-bundled-skills"
PROFILE_DIRECTORIES = (
    "memories",
    "sessions",
    "skills",
    "skins",
    "logs",
    "plans",
    "workspace",
    "cron",
    "home",
)

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_MAX_NAME_LENGTH = 64
_MAX_DISPLAYED_CHARACTERS = 80
_RESERVED = frozenset({"hermes", DEFAULT, "test", "tmp", "root", "sudo"})
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def get_memory_provider(config: Any) -> str:
    """Return `memory.provider`, whose settings are in `NAME/` or `NAME.json`, if it is a safe name."""
    name = str(keypath.get_value(config, ("memory", "provider")) or "").strip()
    return name if re.fullmatch(r"\w[\w.-]*", name) else ""


def get_terminal_variable(key: str) -> str:
    """Return the variable in which Hermes may store a copy of `terminal.<key>`."""
    return "TERMINAL_ENV" if key == "backend" else f"TERMINAL_{key.upper()}"


def normalize_profile_name(raw_name: str) -> str:
    """Return `raw_name` normalized as Hermes stores a profile name.

    Raises `ProfmanError` (`name-invalid`) if the name is reserved or malformed.
    """
    name = raw_name.strip().lower()
    if name in _RESERVED or (sys.platform == "win32" and _WINDOWS_DEVICE.fullmatch(name)):
        raise create_error(
            FindingCode.NAME_INVALID, f"The name {name!r} is reserved.", "Choose another name."
        )
    if not NAME.fullmatch(name):
        suggestion = re.sub(r"[^a-z0-9_-]+", "-", name).strip("-_")[:_MAX_NAME_LENGTH] or "nemo"
        raise create_error(
            FindingCode.NAME_INVALID,
            f"{raw_name[:_MAX_DISPLAYED_CHARACTERS]!r} is not a valid profile name. "
            f"A name has up to {_MAX_NAME_LENGTH} letters (a to z), "
            "digits, _ and -, and starts with a letter or a digit.",
            f"Use a name such as {suggestion}.",
        )
    return name
