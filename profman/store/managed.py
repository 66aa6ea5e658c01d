"""Detect externally managed settings, which override those of a profile.

A package manager can own the files, an administrator can pin single keys and variables in a
managed directory, and a config backend can replace `config.yaml`.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, ProfmanError, build_error, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_external_fix, build_fix
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.hermes.layout import CONFIG, DOTENV
from profman.hermes.overlay import normalize_model_keys
from profman.profile import Profile
from profman.store import files
from profman.store.managed_files import get_managed_directory, load_file
from profman.store.root import Root

_BACKEND_VARIABLE = "HERMES_CONFIG_BACKEND"
_UNMANAGED_VALUES = frozenset({"false", "0", "no", "off", "brew", "homebrew"})


class _PinnedSetting(NamedTuple):
    """A key of `config.yaml` or a variable of `.env` that a managed file sets."""

    source: Path
    path: KeyPath
    value: Any

    def get_profile_value(self, profile: Profile) -> Any:
        if self.source.name == DOTENV:
            return keypath.get_value(profile.dotenv, self.path, MISSING)
        return keypath.get_value(normalize_model_keys(profile.config), self.path, MISSING)

    def describe_source(self) -> str:
        return f"{keypath.format_key_path(self.path)} is pinned by {self.source}"


def check_edit(
    root: Root, before: Profile, after: Profile, *, is_new: bool = False
) -> list[Finding]:
    """Return an error for each difference from `before` to `after` that Hermes would ignore.

    With `is_new`, `before` is the profile that `after` is copied from.
    """
    edited_files = [
        file for file in (CONFIG, DOTENV) if before.contents.get(file) != after.contents.get(file)
    ]
    if is_new:
        edited_files = [CONFIG, DOTENV]
    if not edited_files or after.state.runtime != "hermes":
        return []
    if cause := _find_package_manager(after):
        message = f"A package manager controls the settings of this Hermes installation ({cause})."
        fix = "Change the settings where they are managed, or use --home for other profiles."
        return [build_error(FindingCode.MANAGED_INSTALL, message, fix).with_location(after.name)]
    if CONFIG in edited_files and (cause := find_remote_backend(root, after)):
        return [
            build_error(FindingCode.CONFIG_REMOTE, *_describe_backend(after, cause)).with_location(
                after.name
            )
        ]
    findings = []
    for pin in _list_pins(root, after):
        if pin.source.name in edited_files:
            findings += _check_pinned_edit(pin, before, after)
    return [finding.with_location(after.name) for finding in findings]


def check_profile(root: Root, profile: Profile) -> list[Finding]:
    """Return a warning for each setting of `profile` that Hermes overrides."""
    if profile.state.runtime != "hermes":
        return []
    findings = []
    if cause := find_remote_backend(root, profile):
        findings.append(
            build_warning(FindingCode.CONFIG_REMOTE, *_describe_backend(profile, cause))
        )
    for pin in _list_pins(root, profile):
        value = pin.get_profile_value(profile)
        if value is not MISSING and value != pin.value:
            message = f"{pin.describe_source()}, which overrides the profile's value."
            fix = build_fix(
                Operation.CONFIG_UNSET, keypath.format_key_path(pin.path), profile=profile.name
            )
            findings.append(build_warning(FindingCode.SETTING_PINNED, message, fix))
    return [finding.with_location(profile.name) for finding in findings]


def find_remote_backend(root: Root, profile: Profile) -> str:
    """Return the setting that selects a remote config backend for `profile`, or an empty string."""
    if profile.rules.is_legacy:
        return ""
    sources = {}
    if directory := get_managed_directory():
        sources[str(directory / DOTENV)] = dict(profile.overlay.dotenv)
    sources[str(profile.path / DOTENV)] = profile.dotenv
    # The shared gateway starts with the root's variables.
    if profile.path != root.path and _may_select_backend(root.path / DOTENV):
        sources[str(root.path / DOTENV)] = load_file(root.rules, root.path, DOTENV)
    sources["the environment"] = {_BACKEND_VARIABLE: os.environ.get(_BACKEND_VARIABLE, "")}
    source = next(name for name, variables in sources.items() if _BACKEND_VARIABLE in variables)
    backend = sources[source][_BACKEND_VARIABLE].strip().lower()
    return "" if backend in ("", "file") else f"{_BACKEND_VARIABLE}={backend} in {source}"


def _may_select_backend(path: Path) -> bool:
    """Return whether the `.env` at `path` mentions the backend variable, in UTF-8 or UTF-16.

    The bytes are searched, since parsing a long `.env` would slow down each save.
    """
    with suppress(ProfmanError):
        return _BACKEND_VARIABLE.encode() in (files.read_bytes(path) or b"").replace(b"\0", b"")
    return False


def _describe_backend(profile: Profile, cause: str) -> tuple[str, str]:
    message = f"Hermes does not read this profile's {CONFIG} ({cause})."
    return message, build_external_fix(
        "hermes", "-p", profile.name, "config", "set", "KEY", "VALUE"
    )


def _check_pinned_edit(pin: _PinnedSetting, before: Profile, after: Profile) -> list[Finding]:
    """Return a finding if the edit overrides `pin`."""
    old_value = MISSING
    with suppress(ProfmanError):  # the edit may repair a file that does not parse
        old_value = pin.get_profile_value(before)
    new_value = pin.get_profile_value(after)
    if new_value in (old_value, pin.value):
        return []
    if new_value is MISSING:
        return [
            build_warning(
                FindingCode.SETTING_PINNED,
                f"{pin.describe_source()}, so unsetting it has no effect.",
            )
        ]
    message = f"{pin.describe_source()}, so Hermes would ignore the new value."
    return [
        build_error(
            FindingCode.SETTING_PINNED, message, "Ask the administrator to change the pinned value."
        )
    ]


def _find_package_manager(profile: Profile) -> str:
    """Return the variable or marker file that makes the profile read-only, or an empty string."""
    marker = profile.path / ".managed"
    if value := os.environ.get("HERMES_MANAGED", "").strip():
        cause = f"HERMES_MANAGED={value}"
    elif os.path.exists(marker):
        cause = str(marker)
        with suppress(OSError):
            value = marker.read_text(encoding="utf-8", errors="replace").strip()
    else:
        return ""
    if value.lower() in _UNMANAGED_VALUES and not profile.rules.is_legacy:
        return ""
    return cause


def _list_pins(root: Root, profile: Profile) -> Iterator[_PinnedSetting]:
    directory = get_managed_directory()
    if directory is None:
        return
    for name, value in profile.overlay.dotenv.items():
        yield _PinnedSetting(directory / DOTENV, (name,), value)
    config = normalize_model_keys(profile.overlay.config)
    if not profile.overlay.config or find_remote_backend(root, profile):
        return
    for path, value in keypath.list_leaves(config, lists=False):
        is_section = isinstance(keypath.get_value(profile.config, path), dict)
        if value != {} and not (value is None and is_section):  # an empty section pins nothing
            yield _PinnedSetting(directory / CONFIG, path, value)
