"""Check `delegation.backend`: the plugin that provides it, and its routes."""

from collections.abc import Iterator

from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_warning
from profman.fixes.commands import Command, Operation
from profman.fixes.fix import Fix, build_external_fix, build_fix
from profman.formats.keypath import format_key_path
from profman.formats.text import format_suggestion
from profman.hermes import delegation, toolsets
from profman.hermes.route import DELEGATE
from profman.profile import Profile


def check_delegation_backend(profile: Profile) -> Iterator[Finding]:
    backend = delegation.get_backend(profile.settings)
    if backend in delegation.PLUGIN_BACKENDS:
        for finding in (*_check_plugin(profile, backend), *_check_entries(profile, backend)):
            yield finding.with_location(profile.name, DELEGATE)
    elif backend and not _list_enabled_plugins(profile) - {delegation.PLUGIN}:
        hint = format_suggestion(backend, ("default", *delegation.PLUGIN_BACKENDS))
        message = f"No enabled plugin provides delegation.backend {backend}, so every delegation fails.{hint}"
        yield build_error(FindingCode.PLUGIN_MISSING, message, build_backend_fix(profile.name))


def build_install_fix(profile_name: str) -> Fix:
    """Return the command that installs and enables the delegation plugin in one profile."""
    return build_external_fix(
        "hermes", "-p", profile_name, "plugins", "install", delegation.PLUGIN, "--enable"
    )


def build_backend_fix(profile_name: str) -> Fix:
    """Return the command that selects the built-in backend."""
    key = format_key_path(delegation.BACKEND)
    return build_fix(Operation.CONFIG_UNSET, key, profile=profile_name)


def build_team_fix(profile_name: str, targets: list[str]) -> Fix:
    """Return the command that sets the team `targets`. A single `--to` would set a delegate."""
    if len(targets) < 2:
        return build_fix(Operation.CONFIG_EDIT, profile=profile_name)
    options = tuple(("to", name) for name in targets)
    return Fix(Command(Operation.DELEGATE_SET, (profile_name,), options=options))


def _check_plugin(profile: Profile, backend: str) -> Iterator[Finding]:
    if delegation.PLUGIN not in profile.rules.installed_plugins:
        state = "installed"
        fix = build_install_fix(profile.name)
    elif delegation.PLUGIN not in _list_enabled_plugins(profile):
        state = "enabled"
        fix = build_external_fix(
            "hermes", "-p", profile.name, "plugins", "enable", delegation.PLUGIN
        )
    else:
        yield from _check_ignored_delegate(profile, backend)
        return
    message = (
        f"delegation.backend {backend} requires the plugin {delegation.PLUGIN}, "
        f"which is not {state} in this profile. Without it, every delegation fails."
    )
    yield build_error(FindingCode.PLUGIN_MISSING, message, fix)


def _check_ignored_delegate(profile: Profile, backend: str) -> Iterator[Finding]:
    if DELEGATE not in profile.routes:
        return
    fix = build_fix(Operation.DELEGATE_CLEAR, profile=profile.name)
    if backend == delegation.PROFILE_ROUTES:  # `delegate clear` would also remove the team
        fix = build_team_fix(profile.name, delegation.list_target_profiles(profile.settings))
    message = f"delegation.backend is {backend}, so Hermes ignores delegation.model."
    yield build_warning(FindingCode.DELEGATE_UNUSED, message, fix)


def _check_entries(profile: Profile, backend: str) -> Iterator[Finding]:
    settings = profile.settings
    messages = [
        f"Hermes skips {format_key_path(entry.path)}, which {entry.skip_reason}."
        for entry in delegation.list_backend_entries(settings)
        if entry.skip_reason
    ]
    names = [entry.name for entry in delegation.list_active_entries(settings)]
    default_path = delegation.get_default_path(settings)
    default = settings.get_value(*default_path).text
    if not names:
        key = format_key_path(delegation.ENTRY_LISTS[backend])
        messages.append(f"{key} is not a list with a valid route, so the model cannot select one.")
    elif default and default not in names:
        messages.append(
            f"{format_key_path(default_path)} is {default}, which is not one of the routes."
            f"{format_suggestion(default, names)}"
        )
    fix = build_fix(Operation.CONFIG_EDIT, profile=profile.name)
    for message in messages:
        yield build_warning(FindingCode.DELEGATE_ROUTE_INVALID, message, fix)


def _list_enabled_plugins(profile: Profile) -> set[str]:
    enabled = toolsets.parse_names(profile.settings.get_value("plugins", "enabled").value)
    disabled = toolsets.parse_names(profile.settings.get_value("plugins", "disabled").value)
    return {name.rpartition("/")[2] for name in enabled if name not in disabled}
