"""The Hermes root: the directory that contains every profile."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_list, format_suggestion
from profman.hermes import layout
from profman.hermes.layout import DEFAULT, PRIVATE
from profman.hermes.llamacpp import LlamaCppLocator, PortStatus
from profman.hermes.overlay import ManagedOverlay
from profman.hermes.rules import HermesRules
from profman.profile import FILES, Profile
from profman.store import files, installation
from profman.store.installation import Installation, find_hermes_command
from profman.store.managed_files import read_overlay
from profman.store.managed_server import read_managed_server

_MAX_LISTED_PROFILES = 20


def get_native_root() -> Path:
    """Return Hermes's default root on this platform, ignoring HERMES_HOME."""
    name = "hermes" + os.environ.get("HERMES_DATA_DIR_SUFFIX", "")
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / name
    return Path.home() / f".{name}"


def _read_home_variable() -> Path | None:
    """Return HERMES_HOME with `~` and variables expanded, or None if it is unset."""
    value = os.environ.get("HERMES_HOME", "").strip()
    return Path(os.path.expanduser(os.path.expandvars(value))) if value else None


def get_default_root() -> Path:
    """Return the root that Hermes would use in this environment."""
    home = _read_home_variable()
    if home is None:
        return get_native_root()
    if home.resolve().is_relative_to(get_native_root().resolve()):
        return get_native_root()
    return home.parent.parent if home.parent.name == "profiles" else home


class _EnvironmentView(Mapping[str, str]):
    """A view of `os.environ` that stores no variables, so copies and pickles contain none."""

    def __getitem__(self, name: str) -> str:
        return os.environ[name]

    def get(self, name: str, default: Any = None) -> Any:
        return os.environ.get(name, default)

    def __iter__(self) -> Iterator[str]:
        return iter(os.environ)

    def __len__(self) -> int:
        return len(os.environ)


@dataclass(frozen=True)
class Root:
    """A Hermes root directory, with the paths and read operations of its profiles."""

    path: Path
    probe_llamacpp: Callable[[str], PortStatus] | None = field(default=None, compare=False)
    """Tests a URL for a llama-server. None where no request may be sent."""

    @classmethod
    def locate(cls, home: str | os.PathLike[str] | None) -> Root:
        """Return the root at `home`, or the default root if it is None. An empty string is an error."""
        if home == "":
            raise create_error(
                FindingCode.USAGE,
                "home is an empty string.",
                "Pass a directory path or None as home.",
            )
        path = Path(home).expanduser() if home else get_default_root()
        return cls(Path(os.path.abspath(path)))

    @cached_property
    def hermes(self) -> Installation:
        return installation.find_installation(self.path)

    @property
    def rules(self) -> HermesRules:
        """The rules of the Hermes installation that runs this root's profiles."""
        return self.hermes.rules

    @cached_property
    def llamacpp(self) -> LlamaCppLocator:
        return LlamaCppLocator(partial(read_managed_server, self.path), self.probe_llamacpp)

    @cached_property
    def overlay(self) -> ManagedOverlay:
        return read_overlay(self.rules)

    @property
    def private_directory(self) -> Path:
        return self.path / PRIVATE

    @property
    def profiles(self) -> Path:
        return self.path / "profiles"

    @property
    def pending_directory(self) -> Path:
        """The journal directory. It exists during a save, and after an interrupted one."""
        return self.private_directory / "pending"

    @property
    def trash(self) -> Path:
        """The trash directory. It is under `profiles`, so a deletion never crosses filesystems."""
        return self.profiles / PRIVATE / "trash"

    @property
    def staging_directory(self) -> Path:
        """The directory in which new profiles are built and purged profiles are deleted."""
        return self.profiles / PRIVATE / "staging"

    @property
    def active_file(self) -> Path:
        return self.path / "active_profile"

    def needs_recovery(self) -> bool:
        """Return whether a save is unfinished, or the history predates its `.gitignore`."""
        is_legacy_history = os.path.exists(self.private_directory) and not os.path.exists(
            self.private_directory / files.GITIGNORE
        )
        return is_legacy_history or os.path.exists(self.pending_directory)

    def get_profile_directory(self, name: str) -> Path:
        return self.path if name == DEFAULT else self.profiles / name

    def find_containing_directory(self, path: Path) -> Path | None:
        """Return the directory of the live or trashed profile that contains `path`, or None."""
        for parent in path.parents:
            if parent.parent in (self.profiles, self.trash) and not parent.name.startswith("."):
                return parent
        if path.is_relative_to(self.profiles) or path == self.active_file:
            return None
        return self.path if path.is_relative_to(self.path) else None

    def get_tombstone_path(self, name: str) -> Path:
        """Return the path of the file by which Hermes 1.0 hides the deleted profile `name`."""
        return self.profiles / ".deleted" / name

    def has_profile(self, name: str) -> bool:
        if name == DEFAULT:
            return any((self.path / file).exists() for file in FILES)
        valid = layout.NAME.fullmatch(name)
        if (
            not valid
            or not self.get_profile_directory(name).is_dir()
            or self.get_tombstone_path(name).exists()
        ):
            return False
        marker_files = (self.get_profile_directory(name) / file for file in layout.PROFILE_FILES)
        return any(map(os.path.lexists, marker_files)) or self.rules.is_legacy

    def list_profile_names(self) -> list[str]:
        directory_names = sorted(os.listdir(self.profiles)) if self.profiles.is_dir() else []
        return [
            name for name in dict.fromkeys([DEFAULT, *directory_names]) if self.has_profile(name)
        ]

    def read_profile(self, raw_name: str) -> Profile:
        """Read the profile `raw_name`. Raise `ProfmanError` if it is missing or unreadable."""
        name = raw_name.strip().lower()
        if not self.has_profile(name) and not (name == DEFAULT and self.path.is_dir()):
            raise self.create_missing_profile_error(raw_name)
        directory = self.get_profile_directory(name)
        contents = {file: files.read_bytes(directory / file) for file in FILES}
        for file, content in contents.items():
            if content is None and (target := files.read_link_target(directory / file)):
                raise ProfmanError(files.create_broken_link_error(directory / file, target))
        modes = {file: files.get_mode(directory / file) for file in (layout.CONFIG, layout.DOTENV)}
        manifest = files.read_bytes(directory / layout.MANIFEST)
        rules = self.hermes.get_profile_rules(directory, contents[layout.CONFIG])
        return Profile(
            name,
            directory,
            rules,
            contents,
            modes,
            _EnvironmentView(),
            manifest,
            self.llamacpp,
            self.overlay,
        )

    def create_unsaved_profile(
        self, name: str, contents: Mapping[str, bytes | None] | None = None
    ) -> Profile:
        """Return an in-memory profile called `name`, whose files are `contents`."""
        return Profile(
            name,
            self.get_profile_directory(name),
            self.rules,
            contents or {},
            {},
            _EnvironmentView(),
            llamacpp=self.llamacpp,
            overlay=self.overlay,
        )

    def create_missing_profile_error(self, raw_name: str) -> ProfmanError:
        """Return the error for the unknown profile `raw_name`, listing the existing profiles."""
        if names := self.list_profile_names():
            return create_error(
                FindingCode.PROFILE_MISSING,
                f"There is no profile {raw_name!r}.{format_suggestion(raw_name, names)} "
                f"The profiles are: {format_list(names, _MAX_LISTED_PROFILES)}.",
                build_fix(Operation.LIST),
            )
        message = f"There is no profile {raw_name!r}: {self.path} contains no profiles."
        fix = build_fix(Operation.CREATE, "NAME", preset="reasoning", model="MODEL")
        return create_error(FindingCode.PROFILE_MISSING, message, fix)

    def select_profiles(self, patterns: Iterable[str]) -> list[str]:
        """Return the unique names for `patterns` (names or globs). Raise if a glob has no match."""
        selected: list[str] = []
        for raw_pattern in patterns:
            pattern = raw_pattern.strip().lower()
            is_glob = any(character in pattern for character in "*?[")
            if not is_glob:
                selected.append(pattern)
                continue
            matches = [name for name in self.list_profile_names() if fnmatchcase(name, pattern)]
            if not matches:
                raise self.create_missing_profile_error(pattern)
            selected += matches
        return list(dict.fromkeys(selected))

    def read_active_profile(self) -> str:
        """Return the profile name that `use` stored in `active_profile`, or the default."""
        content = files.read_bytes(self.active_file) or b""
        return content.decode(errors="replace").strip() or DEFAULT

    def resolve_active_profile(self) -> str:
        """Return the name of the profile that HERMES_HOME selects, or else of the stored one."""
        home = _read_home_variable()
        return home.name if home and home.parent == self.profiles else self.read_active_profile()

    def is_hermes_root(self) -> bool:
        """Return whether Hermes is installed, or the root has an entry not created by profman."""
        if find_hermes_command():
            return True
        profman_entries = {self.private_directory.name, "profiles", self.active_file.name}
        if self.path.is_dir() and set(os.listdir(self.path)) - profman_entries:
            return True
        return any(
            not (self.get_profile_directory(name) / layout.STATE).exists()
            for name in self.list_profile_names()
        )

    def has_logins(self, profile: Profile) -> bool:
        """Return whether `profile` may have credentials in an `auth.json`, which is not read."""
        return (profile.path / "auth.json").exists() or (self.path / "auth.json").exists()

    def has_provider_plugins(self, profile: Profile) -> bool:
        return any(
            (directory / "plugins" / "model-providers").is_dir()
            for directory in (profile.path, self.path)
        )
