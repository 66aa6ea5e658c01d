"""Remove the settings that a clone must not share with its source."""

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.keypath import MISSING
from profman.hermes import channels
from profman.planning.draft import Draft

_ROOT_SETTINGS = (
    ("multiplex_profiles",),
    ("gateway", "multiplex_profiles"),
    ("update", "installs"),
)
_ROUTING_SETTINGS = (("profile_routes",), ("gateway", "profile_routes"))


def remove_root_settings(draft: Draft) -> list[str]:
    """Remove the keys that configure the entire installation, and return their names."""
    return _remove_keys(draft, _ROOT_SETTINGS)


def strip_channels(draft: Draft) -> list[str]:
    """Remove the logins, access rules and settings of every messaging platform.

    Return the names of the removed keys and variables.
    """
    # An ignored duplicate of a platform's block may contain a token.
    parents = ("platforms", "gateway", *draft.rules.platforms)
    draft.paths_to_deduplicate = {path for path, *_ in draft.base.duplicates if path[0] in parents}
    variables = channels.list_channel_variables(draft.settings)
    removed = _remove_keys(draft, _ROUTING_SETTINGS)
    for section in list(channels.list_platform_sections(draft.settings)):
        identity_paths = channels.list_identity_paths(draft.config, section)
        for path in identity_paths:
            for name in VARIABLE_REFERENCE.findall(str(draft.get_value(*path))):
                variables.setdefault(name, "")
        if draft.get_value(*section).keys() - {"enabled"} or draft.get_value(*section, "enabled"):
            removed.append(keypath.format_key_path(section))
        if identity_paths or "enabled" in draft.get_value(*section):
            draft.set_value(section, {"enabled": False})
        else:
            keypath.remove_value(draft.config, section)
    return removed + _remove_variables(draft, variables)


def _remove_keys(draft: Draft, paths: tuple[KeyPath, ...]) -> list[str]:
    present = [
        path for path in paths if keypath.get_value(draft.config, path, MISSING) is not MISSING
    ]
    for path in present:
        keypath.remove_value(draft.config, path)
    return [keypath.format_key_path(path) for path in present]


def _remove_variables(draft: Draft, platform_by_variable: dict[str, str]) -> list[str]:
    """Remove the variables in `platform_by_variable`, and return the names of those that were set.

    A credential that the remaining config references is kept, and its platform is disabled.
    """
    referenced = {
        name
        for _, value in keypath.list_leaves(draft.config)
        for name in VARIABLE_REFERENCE.findall(str(value))
    }
    removed = []
    for name, platform in platform_by_variable.items():
        if name in referenced and not channels.is_access_variable(name):
            if platform:
                draft.set_value(("platforms", platform, "enabled"), False)
            continue
        if draft.dotenv.get(name):
            removed.append(name)
        draft.set_variable(name, None)
    return removed
