"""Find the installed Hermes, and its rules. Hermes is read, and never imported or run."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.hermes import versions
from profman.hermes.rules import HermesRules
from profman.hermes.versions import releases
from profman.store.hermes_code import cache, identity, locations, plugins
from profman.store.hermes_code.identity import BuildIdentity
from profman.store.hermes_code.locations import InstallationPaths
lazy from profman.store.hermes_code import tables

VERSION_VARIABLE = "PROFMAN_HERMES_VERSION"


class Installation(NamedTuple):
    """An installed Hermes: its rules, its executable and the location of its code."""

    rules: HermesRules
    program: Path | None = None
    """The executable that starts this Hermes, or None if it does not run on this machine."""
    location: InstallationPaths | None = None

    @property
    def code_directory(self) -> Path | None:
        """The directory that contains the package `hermes_cli`."""
        return self.location.code_directory if self.location else None

    @property
    def build_id(self) -> str:
        """An identifier that changes whenever the installed code does."""
        if self.location is None:
            return self.rules.version
        return f"{self.rules.version}-{identity.fingerprint_code(self.location)}"

    def get_profile_rules(self, profile_directory: Path, config_bytes: bytes | None) -> HermesRules:
        """Return `rules` with the additions of the profile's active plugins."""
        installed = list(plugins.list_plugins(profile_directory / "plugins"))
        if not installed:
            return self.rules
        providers = [plugin for plugin in installed if plugin.is_provider]
        rules = versions.add_plugins(
            self.rules,
            plugins.read_active_plugins(providers, config_bytes),
            partial(plugins.read_active_plugins, installed, config_bytes),
        )
        names = frozenset(name for plugin in installed for name in plugin.names)
        return replace(rules, installed_plugins=names)


def find_hermes_command() -> str | None:
    """Return the path of the `hermes` command, or None if it is not installed."""
    return locations.find_command()


def find_installation(root: Path) -> Installation:
    """Return the Hermes installation that runs the profiles under `root`."""
    configured_version = _get_configured_version()
    command = find_hermes_command()
    location = locations.find_location(root, command)
    if location:
        rules = _create_rules(identity.read_identity(location), _read_tables(location))
        program = location.program
    else:
        rules = _create_rules_without_code(root)
        program = Path(command) if command else None
    if configured_version and (rules.is_assumed or configured_version != rules.version):
        rules = versions.build_rules(configured_version)
    return Installation(rules, program, location)


def _get_configured_version() -> str:
    version = os.environ.get(VERSION_VARIABLE, "").strip()
    if version and not releases.parse_release(version):
        fix = f"Set {VERSION_VARIABLE} to a version such as 1.0.7, or unset it."
        raise create_error(
            FindingCode.VALUE_INVALID, f"{VERSION_VARIABLE} is not a valid version number.", fix
        )
    return version.removeprefix("v")


def _read_tables(location: InstallationPaths) -> cache.Tables:
    """Return the tables parsed from `location`. They are empty for 0.19, which has no defaults module."""
    code_directory = location.code_directory
    if not os.path.isfile(code_directory / "hermes_cli/config_defaults.py"):
        return {}
    plugin_directory = location.resource_directory / "plugins"
    return cache.get_tables(
        lambda: tables.read_tables(code_directory, plugin_directory),
        code_directory,
        plugin_directory,
    )


def _create_rules(build: BuildIdentity, installed: cache.Tables) -> HermesRules:
    if build.commit == releases.BASELINE_COMMIT and build.version != releases.BASELINE:
        build = BuildIdentity(releases.BASELINE)  # the project's version lags behind the release
    return versions.build_rules(build.version, installed, is_ahead=build.is_ahead)


def _create_rules_without_code(root: Path) -> HermesRules:
    build = identity.read_gateway_identity(root)
    if not build.version:
        return versions.get_default_rules()
    is_other_commit = not releases.BASELINE_COMMIT.startswith(build.commit)
    is_ahead = build.version == releases.BASELINE and is_other_commit
    return versions.build_rules(build.version, is_ahead=is_ahead)
