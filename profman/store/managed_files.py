"""Read the directory in which an administrator pins keys and variables for every profile."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from profman.findings import ProfmanError
from profman.hermes.layout import CONFIG, DOTENV
from profman.hermes.overlay import ManagedOverlay
from profman.hermes.rules import HermesRules
from profman.profile import Profile
from profman.store import files


def get_managed_directory() -> Path | None:
    if directory := os.environ.get("HERMES_MANAGED_DIR", "").strip():
        return Path(directory)
    return None if sys.platform == "win32" else Path("/etc/hermes")


def read_overlay(rules: HermesRules) -> ManagedOverlay:
    directory = get_managed_directory()
    if directory is None:
        return ManagedOverlay()
    return ManagedOverlay(load_file(rules, directory, CONFIG), load_file(rules, directory, DOTENV))


def load_file(rules: HermesRules, directory: Path, file: str) -> dict[Any, Any]:
    """Return the data of a `config.yaml` or `.env`. Hermes ignores one that it cannot read."""
    with suppress(ProfmanError):
        if content := files.read_bytes(directory / file):
            profile = Profile("managed", directory, rules, {file: content}, environ=os.environ)
            return profile.config if file == CONFIG else profile.dotenv
    return {}
