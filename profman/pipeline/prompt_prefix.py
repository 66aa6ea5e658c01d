"""Find the real start of a profile's first request, in Hermes's database or with a trace."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from profman.findings import ProfmanError
from profman.hermes import layout, prefix
from profman.hermes.prefix import Interface, PromptPrefix, RecordedSession
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import MAIN
from profman.pipeline.context import Context
from profman.profile import Profile
from profman.store import prompt_files
from profman.store.hermes_code import identity
from profman.store.recorded_sessions import read_latest_session
lazy from profman.verification.prefix_trace import PrefixRequest

_CONTEXT_FILES = (
    *("AGENTS.md", "AGENTS.override.md", "agents.md", "CLAUDE.md", "claude.md"),
    *("HERMES.md", ".hermes.md", ".cursorrules", ".cursor/rules"),
)
"""The files of a working directory that Hermes includes in the prompt."""
_TOOL_ONLY_FEATURES = ("MCP servers", "delegation.backend")
"""The features that a trace omits, and that add nothing to the system prompt."""


class SessionPrefix(NamedTuple):
    """The prefix of a session, with its interface and the source of its system prompt."""

    prefix: PromptPrefix
    interface: Interface
    origin: Literal["session", "rehearsal", "persona"]


def measure_prompt(profile: Profile, traced: PromptPrefix | None = None) -> PromptAssets:
    """Return the prompt assets of the saved `profile`, with `traced` or else a recorded prefix."""
    assets = prompt_files.measure_prompt_assets(profile.path)
    return assets._replace(prefix=traced or find_recorded_prefix(profile))


def trace_prefixes(context: Context, profiles: list[Profile]) -> dict[str, PromptPrefix]:
    """Return the next prefix of each of `profiles` that has one, for the working directory."""
    prefixes = {}
    for profile in profiles:
        with suppress(ProfmanError):  # the checks and the rehearsal report the cause
            # Each profile is also verified, which takes another run.
            run_count = 2 * len(profiles)
            found = build_next_prefix(context, profile, Path.cwd(), expected_run_count=run_count)
            prefixes[profile.name] = found.prefix
    return prefixes


def find_recorded_prefix(profile: Profile) -> PromptPrefix | None:
    """Return the prefix of the latest session, if it has the model, tools and persona of `profile`.

    Its size is that of the next session's prefix, but its text may differ.
    """
    if profile.settings.standalone:
        return None
    session = read_latest_session(profile.path)
    return session.prefix if session and _matches_profile(session, profile) else None


def build_next_prefix(
    context: Context,
    profile: Profile,
    directory: Path,
    *,
    interface: Interface | None = None,
    expected_run_count: int = 1,
) -> SessionPrefix:
    """Return the exact prefix of the next session of `profile` in the working `directory`.

    `interface` defaults to that of the latest session. Hermes is traced unless nothing has changed
    since that session. Raises `not-checked` if the trace fails.
    """
    session = read_latest_session(profile.path, [interface] if interface else prefix.INTERFACES)
    interface = interface or (session.interface if session else "cli")
    if session and not _is_installed_build(context, session):
        session = None
    if session and (updated := _reuse_session(session, profile, directory)):
        return SessionPrefix(updated.prefix, interface, "session")
    route = profile.routes[MAIN]
    servers = context.optional_servers
    server = servers.get_server(route) if servers and not route.may_charge else None
    context.progress("Rehearsing with Hermes")
    request = PrefixRequest(profile, context.root.path, interface, directory, server)
    traced = context.verifier.trace_prefix(request, expected_run_count)
    if session and _has_better_tools(session, profile, traced):
        omitted = tuple(name for name in traced.omitted if name not in _TOOL_ONLY_FEATURES)
        traced = PromptPrefix(traced.messages, session.tools, omitted)
    return SessionPrefix(traced, interface, "rehearsal")


def _reuse_session(
    session: RecordedSession, profile: Profile, directory: Path
) -> RecordedSession | None:
    """Return `session` with today's date, or None if a new session may have another prefix."""
    is_same_directory = Path(session.directory) == directory
    # The prompt has the state of a Git repository, which no single file dates.
    is_in_repository = any((path / ".git").exists() for path in (directory, *directory.parents))
    if is_in_repository or not is_same_directory or not _matches_profile(session, profile):
        return None
    settings = profile.settings
    if (
        prefix.has_unrecorded_messages(settings)
        or settings.get_value("skills", "external_dirs").value
    ):
        return None
    inputs = [
        *_list_setting_files(profile),
        *_list_plugin_paths(profile),
        profile.path / layout.SOUL,
        *prompt_files.list_asset_paths(profile.path),
        directory,
        *(directory / name for name in _CONTEXT_FILES),
        *directory.glob(".cursor/rules/*.mdc"),
    ]
    if _has_changed_since(session, inputs):
        return None
    system_prompt = prefix.update_date(session.system_prompt, datetime.now().astimezone())
    return session._replace(system_prompt=system_prompt) if system_prompt else None


def _has_better_tools(session: RecordedSession, profile: Profile, traced: PromptPrefix) -> bool:
    """Return whether the next session's tools are more likely those of `session` than `traced`."""
    if not _has_current_tools(session, profile):
        return False
    if _has_changed_since(session, _list_plugin_paths(profile)):
        return False
    return bool(traced.omitted) or not _has_changed_since(session, _list_setting_files(profile))


def _list_setting_files(profile: Profile) -> list[Path]:
    # A missing file would be dated by the profile's directory, which every session changes.
    paths = [profile.path / layout.CONFIG, profile.path / layout.DOTENV]
    return [path for path in paths if path.exists()]


def _list_plugin_paths(profile: Profile) -> list[Path]:
    """Return the plugin directory and the manifests, or nothing if `profile` names or has no plugin."""
    directory = profile.path / "plugins"
    manifests = [path / "plugin.yaml" for path in directory.glob("*")]
    # Hermes creates the empty directory just after it starts the first session.
    if not manifests and not profile.settings.get_value("plugins", "enabled").value:
        return []
    return [directory, *manifests]


def _matches_profile(session: RecordedSession, profile: Profile) -> bool:
    """Return whether `session` has the model, tools and persona of `profile`."""
    if not _has_current_tools(session, profile):
        return False
    return prefix.has_current_persona(session, profile.settings, profile.lossy_persona)


def _has_current_tools(session: RecordedSession, profile: Profile) -> bool:
    is_same_model = session.model == profile.routes[MAIN].model
    return is_same_model and prefix.has_current_tools(session, profile.settings)


def _has_changed_since(session: RecordedSession, paths: Iterable[Path]) -> bool:
    return any(_get_change_time(path) >= session.start_time for path in paths)


def _get_change_time(path: Path) -> float:
    """Return when `path` was last written or, if it is a Markdown file, moved into place.

    A missing path has the time of its nearest existing ancestor, which its removal changed.
    """
    if not os.path.exists(path):
        return _get_change_time(Path(os.path.realpath(path)).parent)
    status = path.stat()
    # Hermes resets the modes of its directories and settings, which also changes `st_ctime`.
    return max(status.st_mtime, status.st_ctime) if path.suffix == ".md" else status.st_mtime


def _is_installed_build(context: Context, session: RecordedSession) -> bool:
    """Return whether the installed Hermes ran `session`. True if no installation can be read."""
    location = context.root.hermes.location
    if not location:
        return True
    build = identity.read_identity(location)
    return session.hermes_build in (build.commit, build.version)
