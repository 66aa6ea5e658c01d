"""`config`: get, set and unset any key, or replace the whole file."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import ConflictError, Finding, ProfmanError, Report, build_note, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.formats.text import format_list
from profman.hermes import layout, secrets
from profman.pipeline.context import Context, Names, feature
from profman.planning import config_keys, entries
from profman.profile import Profile
lazy from profman.pipeline.commit import Changed, commit_change, edit_profiles
lazy from profman.pipeline.workspace import Workspace
lazy from profman.planning.draft import Draft

_MAX_LISTED_KEYS = 20


@dataclass(kw_only=True)
class ConfigValue(Report):
    """The value of a config key and its source. For the complete config, `key` is empty."""

    key: str
    value: Any
    source: str
    """`config.yaml`, `.env`, or `default` for Hermes's own default."""


@feature
def get_config(context: Context, name: str, key: str, *, reveal: bool = False) -> ConfigValue:
    """Return the value of one config key or `.env` variable.

    Args:
        name: The profile name.
        key: A dotted key path such as `agent.max_turns`, or an uppercase variable name.
        reveal: Whether to return secrets unmasked, with variable references expanded.

    Returns:
        The value and its source. For an unset key, this is Hermes's default.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed; `key-invalid` if `key` is malformed; `key-unset` if it is
            unset and has no default.
    """
    profile = context.root.read_profile(name)
    if config_keys.is_variable(key) and key in profile.dotenv:
        variable_value = profile.dotenv[key] if reveal else secrets.MASK
        return ConfigValue(key=key, value=variable_value, source=layout.DOTENV)
    path = config_keys.resolve_path(profile.settings, key)
    value = keypath.get_value(profile.config, path, MISSING)
    if value is MISSING and len(path) == 2 and path[0] == "model":
        model_field = profile.settings.get_model_field(path[1])
        value = model_field.raw_value if model_field else MISSING
    if value is not MISSING:
        if reveal:
            return ConfigValue(
                key=key, value=profile.settings.expand_variables(value), source=layout.CONFIG
            )
        # Whether a command argument is a secret depends on the preceding arguments.
        scan_path = path[:-1] if type(path[-1]) is int else path
        scan_value = keypath.get_value(profile.config, scan_path, value)
        matches = secrets.find_secrets(scan_value, scan_path, profile.stored_secrets)
        hidden = [secret for secret in matches if secret.path[: len(path)] == path]
        findings = build_redaction_notes(
            profile.name, [keypath.format_key_path(secret.path) for secret in hidden]
        )
        value = secrets.replace_secrets(value, path, dict.fromkeys(hidden, secrets.MASK))
        return ConfigValue(findings=findings, key=key, value=value, source=layout.CONFIG)
    key_spec = profile.rules.keys.lookup_key(path)
    if key_spec and key_spec.default is not MISSING:
        return ConfigValue(key=key, value=keypath.copy_data(key_spec.default), source="default")
    suggestion = profile.rules.keys.suggest_path(path)
    hint = f" Did you mean {keypath.format_key_path(suggestion)}?" if suggestion else ""
    raise create_error(
        FindingCode.KEY_UNSET, f"{secrets.mask_text(key)} is not set in {profile.name}.{hint}"
    )


@feature
def show_config(
    context: Context, name: str, *, reveal: bool = False, defaults: bool = False
) -> ConfigValue:
    """Return the complete config of a profile.

    Args:
        name: The profile name.
        reveal: Whether to return secrets unmasked, with variable references expanded.
        defaults: Whether to include the keys whose value equals Hermes's default.

    Returns:
        The config as a nested dictionary in `value`.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed.
    """
    profile = context.root.read_profile(name)
    if reveal:
        config = profile.settings.expand_variables(profile.config)
    else:
        config = secrets.mask_secrets(profile.config, (), profile.stored_secrets)
    shown: dict[Any, Any] = {}
    for path, value in keypath.list_leaves(config, lists=False):
        key_spec = profile.rules.keys.lookup_key(path)
        if not path:
            continue
        if not defaults and key_spec and keypath.is_strictly_equal(key_spec.default, value):
            continue
        section = shown
        for part in path[:-1]:
            section = section.setdefault(part, {})
        section[path[-1]] = keypath.copy_data(value)
    return ConfigValue(key="", value=shown, source=layout.CONFIG)


def build_redaction_notes(profile: str, keys: list[str]) -> list[Finding]:
    """Return a note that the values of `keys` were masked, or nothing if `keys` is empty."""
    if not keys:
        return []
    message = (
        f"Possible credentials are masked in: {format_list(dict.fromkeys(keys), _MAX_LISTED_KEYS)}."
    )
    reveal = build_fix(Operation.CONFIG_GET, keys[0], profile=profile, reveal=True)
    return [build_note(FindingCode.VALUE_WITHHELD, message, reveal)]


@feature
def set_config(
    context: Context, names: Names, key: str, value: Any, *, api_key: str = ""
) -> Changed:
    """Set a config key or a `.env` variable in one or more profiles.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either.
        key: A dotted key path, or an uppercase variable name for `.env`.
        value: The new value. A string is parsed as the key's type, as on the command line.
        api_key: The API key for the new server, if `value` changes a URL that has an API key.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `key-invalid` or `key-typo`
            for an invalid `key`; `secret-in-config` if a secret would be written to `config.yaml`;
            the code of any config check or route probe that fails, such as `model-missing` or
            `server-unreachable`.
    """
    edit = partial(_set_value, key=key, value=value, api_key=api_key.strip())
    return edit_profiles(context, f"config set {{}} {key}", names, edit)


def _set_value(draft: Draft, key: str, value: Any, api_key: str) -> None:
    config_keys.set_key(draft, key, value)
    if api_key:
        config_keys.supply_api_key(draft, api_key)


@feature
def unset_config(context: Context, names: Names, key: str) -> Changed:
    """Remove a config key or a `.env` variable from one or more profiles.

    Args:
        names: A profile name, a glob such as `"*"`, or a sequence of either.
        key: A dotted key path, or an uppercase variable name for `.env`.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `key-invalid` if `key` is
            malformed; the code of any config check or route probe that fails, such as
            `model-missing` or `server-unreachable`.
    """
    edit = partial(config_keys.unset_key, key=key)
    return edit_profiles(context, f"config unset {{}} {key}", names, edit)


@feature
def replace_config(
    context: Context, name: str, text: str, *, original: str | None = None
) -> Changed:
    """Replace the content of a profile's `config.yaml`.

    Args:
        name: The profile name.
        text: The new YAML text.
        original: The text that the file must still contain, to detect a concurrent edit.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `changed-elsewhere` if the
            file differs from `original`; `file-unparsable` if `text` is invalid YAML; the code of
            any config check or route probe that fails, such as `model-missing` or
            `server-unreachable`.
    """
    plan = partial(_plan_replacement, name=name, text=text, original=original)
    return commit_change(context, f"config edit {name}", plan)


def _plan_replacement(workspace: Workspace, name: str, text: str, original: str | None) -> None:
    stored = workspace.root.read_profile(name)
    if original is not None and stored.get_text(layout.CONFIG) != original:
        raise ConflictError(stored.path / layout.CONFIG)
    edited = _copy_with_config(stored, text.encode()).config
    try:
        draft = Draft(stored)
        was_broken = False
    except ProfmanError:
        # The old file cannot be parsed for comparison, so all of the new one is checked.
        draft = Draft(_copy_with_config(stored, b""))
        was_broken = True
    workspace.register_draft(draft, stored)
    with entries.sync_managed_entries(draft):
        draft.replacement_text = text
        draft.config = keypath.copy_data(edited)
        if not was_broken:  # otherwise an unknown key may predate this edit
            config_keys.validate_changed_keys(draft)


def _copy_with_config(profile: Profile, config: bytes) -> Profile:
    return replace(profile, contents={**profile.contents, layout.CONFIG: config})
