"""Set, unset and validate individual keys of `config.yaml` and variables of `.env`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from profman.checks.config import (
    check_named_value,
    describe_ignored_key,
    describe_misplaced_key,
    find_ignore_rule,
)
from profman.finding_codes import FindingCode
from profman.findings import Finding, KeyPath, build_error, build_warning, create_error
from profman.formats import keypath
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.keypath import MISSING
from profman.formats.secrettext import SecretEvidence, is_secret_name
from profman.hermes import channels, secret_references, secrets
from profman.hermes.config_schema import KeySchema
from profman.hermes.credentials import Credential
from profman.hermes.layout import CONFIG
from profman.hermes.other_endpoints import resolve_endpoints
from profman.hermes.route import MAIN, MANAGED_ENTRIES, Route
from profman.hermes.rules import IgnoredKey
from profman.hermes.settings import Settings
from profman.planning import api_keys, entries, managed_keys
from profman.planning.draft import Draft
from profman.profile import PRIVATE_MODE


def is_variable(key: str) -> bool:
    """Return whether `key` is an uppercase name, which denotes a variable in `.env`."""
    return bool(re.fullmatch(r"[A-Z][A-Z0-9_]*", key))


def resolve_path(settings: Settings, key: str) -> KeyPath:
    """Parse the dotted `key` into a path, keeping a name such as `llama3.1:8b` in one segment.

    Raises `key-invalid` if `key` has the form `KEY=VALUE`.
    """
    if assignment := re.match(r"[^\"'=]*(?==)", key):
        message = f"{assignment[0]} is followed by = and a value, where only a key was expected."
        raise create_error(FindingCode.KEY_INVALID, message, f"Pass only the key: {assignment[0]}")
    parts = keypath.parse_key_path(key)
    path: KeyPath = ()
    while parts:
        segment, part_count = _resolve_segment(settings, path, parts)
        path = (*path, segment)
        parts = parts[part_count:]
    return path


def _resolve_segment(settings: Settings, parent_path: KeyPath, parts: KeyPath) -> tuple[Any, int]:
    """Return the segment that follows `parent_path`, and how many of `parts` it consumes."""
    parent = keypath.get_value(settings.config, parent_path)
    parent_key = settings.rules.keys.lookup_key(parent_path)
    if isinstance(parent, dict):
        existing_names = {str(name): name for name in parent}
        for part_count in range(len(parts), 0, -1):
            joined = ".".join(map(str, parts[:part_count]))
            if joined in existing_names:
                return existing_names[joined], part_count
    part_count = 1
    if parent_path[-1:] == ("reasoning_overrides",):
        has_field = len(parts) > 1 and parts[-1] in ("effort", "enabled")
        part_count = len(parts) - 1 if has_field else len(parts)
    elif parent_path[-1:] == ("models",) and not isinstance(parent, list):
        part_count = max(1, len(parts) - 1)
    name: Any = ".".join(map(str, parts[:part_count])) if part_count > 1 else parts[0]
    is_unset_list = parent is None and parent_key and parent_key.kind == "list"
    if (isinstance(parent, list) or is_unset_list) and str(name).isdecimal():
        return int(name), part_count
    return name, part_count


def set_key(draft: Draft, key: str, value: Any) -> None:
    """Set `key` to `value`. A string is parsed as the key's type; other values are copied."""
    if is_variable(key):
        # A pasted secret often has surrounding whitespace.
        text = str(value).strip() if is_secret_name(key) else str(value)
        draft.set_variable(key, text)
        api_keys.authorize_credentials(draft, text)
        return
    path = resolve_path(draft.settings, key)
    is_text = isinstance(value, str)
    value = draft.rules.keys.parse_value(path, value) if is_text else keypath.copy_data(value)
    if path == ("model",) and not isinstance(value, dict):
        value = str(value)
        if isinstance(draft.get_value("model"), dict):
            path = ("model", "default")
    _validate_key(draft, path, value)
    is_reference = VARIABLE_REFERENCE.fullmatch(str(draft.get_value(*path)))
    if (
        is_reference
        and secrets.is_secret_path(path)
        and draft.settings.get_value(*path).text == value
    ):
        api_keys.authorize_credentials(draft, value)
        return
    with entries.sync_managed_entries(draft):
        draft.set_value(path, value)
        api_keys.authorize_credentials_at(draft, path)
        move_secrets(draft, path)
    _refresh_dotenv_copy(draft, path)


def supply_api_key(draft: Draft, api_key: str) -> None:
    """Set `api_key` on each endpoint whose new URL is outside the scope of its stored key."""
    for name, route in resolve_endpoints(draft.settings).items():
        previous = draft.base.endpoints.get(name)
        if previous and previous.base_url == route.base_url:
            continue
        for credential in route.misdirected_credentials:
            if not credential.is_inherited:
                _replace_credential(draft, route, credential, api_key)
                draft.credential_scopes.authorize_key(api_key, route.base_url)


def _replace_credential(draft: Draft, route: Route, credential: Credential, api_key: str) -> None:
    if credential.value == api_key:
        return
    path = credential.source.path
    if path:
        draft.set_value(
            path, draft.settings.get_value(*path).text.replace(credential.value, api_key)
        )
        move_secrets(draft, path)
        return
    other_routes = [other for other in draft.base.endpoints.values() if other.slot != route.slot]
    other_sources = [item.source for other in other_routes for item in other.credentials]
    if credential.source not in other_sources:
        api_keys.replace_variable(draft, credential.source.variable, api_key)


def set_raw_keys(draft: Draft, raw_config: Mapping[str, Any]) -> None:
    """Set the keys in `raw_config`, the `config` table of a preset or a fleet.

    Raises `secret-in-config` if a value is a secret, because those files are shared.
    """
    if not raw_config:
        return
    with entries.sync_managed_entries(draft):
        for key, value in raw_config.items():
            _set_raw_key(draft, key, value)
    api_keys.authorize_credentials_at(
        draft, *(resolve_path(draft.settings, key) for key in raw_config)
    )


def _set_raw_key(draft: Draft, key: str, value: Any) -> None:
    path = resolve_path(draft.settings, key)
    draft.raw_paths.add(path)
    if any(_is_certain_secret(secret) for secret in secrets.find_secrets(value, path)):
        message = f"{key} is a secret, and presets and fleets are shared files."
        raise create_error(
            FindingCode.SECRET_IN_CONFIG, message, 'Write "${NAME}" and put the value in .env.'
        )
    if path[:3] == (*MANAGED_ENTRIES[MAIN], "extra_body") and not draft.get_value(
        *path[:2], "base_url"
    ):
        route = draft.get_route(MAIN)  # the entry needs this profile's model and URL
        if route.model and route.supports_extra_body:
            entries.set_field(draft, MAIN, path[3:], value)
        else:
            entries.report_unsent_field(draft, route, keypath.format_key_path(path[3:]))
    elif not keypath.is_strictly_equal(keypath.get_value(draft.config, path, MISSING), value):
        _validate_key(draft, path, value)
        managed_keys.write_key(draft, path, keypath.copy_data(value))
        if not draft.recorded_slot:
            # A key that a fleet sets must not be reverted with a preset or a delegate.
            managed_keys.untrack_key(draft, path)
    _refresh_dotenv_copy(draft, path)


def _is_certain_secret(secret: secrets.SecretMatch) -> bool:
    threshold = SecretEvidence.APPEARANCE if secret.is_entire_value else SecretEvidence.NAME
    return secret.span.evidence > threshold


def _refresh_dotenv_copy(draft: Draft, path: KeyPath) -> None:
    """Update the `.env` copy of a `terminal` key at `path`, even if the key did not change.

    A stale copy would override the key.
    """
    if path[0] == "terminal" and path[1:]:
        draft.copy_to_dotenv(str(path[1]))


def unset_key(draft: Draft, key: str) -> None:
    """Remove `key`. Adds a `key-unknown` error if it is neither set nor known to Hermes."""
    if is_variable(key):
        draft.set_variable(key, None)
        return
    path = resolve_path(draft.settings, key)
    is_known = draft.rules.keys.lookup_key(path) or find_ignore_rule(draft.rules, path)
    if not is_known and keypath.get_value(draft.config, path, MISSING) is MISSING:
        message = _describe_unknown_key(draft, path)
        draft.findings.append(
            build_error(
                FindingCode.KEY_UNKNOWN, message, "The key is not set, so check its spelling."
            )
        )
    with entries.sync_managed_entries(draft):
        keypath.remove_value(draft.config, path)


def move_secrets(draft: Draft, prefix: KeyPath = ()) -> None:
    """Move the plaintext secrets under `prefix` to `.env`, where Hermes expands a reference.

    If a secret must stay in `config.yaml`, that file gets a private mode.
    """
    inline_secrets = list(secrets.find_secrets(draft.get_value(*prefix), prefix))
    for path, group in groupby(inline_secrets, lambda secret: secret.path):
        certain = [secret for secret in group if secret.span.evidence > SecretEvidence.APPEARANCE]
        movable = [
            secret
            for secret in certain
            if secret_references.should_move_to_dotenv(draft.settings, secret)
        ]
        if movable != certain:
            draft.modes[CONFIG] = PRIVATE_MODE
        if movable:
            references = {secret: _store_secret(draft, secret) for secret in movable}
            draft.set_value(
                path, secrets.replace_secrets(draft.get_value(*path), path, references).strip()
            )


def _store_secret(draft: Draft, secret: secrets.SecretMatch) -> str:
    if variable := channels.get_token_variable(draft.settings, secret.path):
        api_keys.replace_variable(draft, variable, secret.text)
        return f"${{{variable}}}"
    return api_keys.store_secret(draft, secrets.build_variable_name(secret.path), secret.text)


def validate_changed_keys(draft: Draft) -> None:
    """Validate each changed key of `draft` and move its secrets, as `config set` does."""
    for path, _, value in list(keypath.list_differences(draft.base.config, draft.config)):
        if value is not MISSING:
            api_keys.authorize_credentials_at(draft, path)
            _validate_key(draft, path, value)
            move_secrets(draft, path)


def _describe_unknown_key(draft: Draft, path: KeyPath) -> str:
    expected = draft.rules.keys.suggest_path(path)
    hint = f" Did you mean {keypath.format_key_path(expected)}?" if expected else ""
    name = secrets.mask_text(
        keypath.format_key_path(path)
    )  # the user may have passed a secret as the key
    return f"Hermes {draft.rules.version} is not known to read {name}.{hint}"


def _validate_key(draft: Draft, path: KeyPath, value: Any) -> None:
    """Add an error for an invalid `value` or a misspelled `path`, and a warning if unknown."""
    key = draft.rules.keys.lookup_key(path)
    if ignored_key := _find_ignored_prefix(draft, path):
        draft.findings.extend(_report_ignored_key(draft, *ignored_key))
    elif key is None:
        draft.findings.append(_report_unknown_key(draft, path, value))
    elif isinstance(value, dict) and key.children and key.accepts_value(value):
        for name, item in value.items():
            _validate_key(draft, (*path, name), item)
    else:
        draft.findings.extend(_check_value(draft, path, key, value))


def _find_ignored_prefix(draft: Draft, path: KeyPath) -> tuple[KeyPath, IgnoredKey] | None:
    for length in range(1, len(path) + 1):
        if reason := find_ignore_rule(draft.rules, path[:length]):
            return path[:length], reason
    return None


def _report_ignored_key(draft: Draft, path: KeyPath, reason: IgnoredKey) -> Iterator[Finding]:
    """Yield the finding for a key that Hermes ignores. A misplaced or documented key is no error."""
    advice = describe_ignored_key(draft.name, path, reason)
    if not reason.is_misplaced and draft.rules.keys.lookup_exact_key(path) is None:
        yield build_error(FindingCode.KEY_INERT, *advice)
    elif keypath.get_value(draft.base.config, path, MISSING) is not MISSING:
        # A new key is reported by the checks of the edited profile.
        yield build_warning(FindingCode.KEY_INERT, *advice)


def _report_unknown_key(draft: Draft, path: KeyPath, value: Any) -> Finding:
    if draft.rules.keys.find_near_miss(path):
        fix = "If a newer Hermes or a plugin reads this key, add --force."
        return build_error(FindingCode.KEY_UNKNOWN, _describe_unknown_key(draft, path), fix)
    fix = "Remove this key, unless a newer Hermes or a plugin reads it."
    if message := describe_misplaced_key(draft.rules, path, value):
        return build_warning(FindingCode.KEY_MISPLACED, message, fix)
    return build_warning(FindingCode.KEY_UNKNOWN, _describe_unknown_key(draft, path), fix)


def _check_value(draft: Draft, path: KeyPath, key: KeySchema, value: Any) -> Iterator[Finding]:
    """Yield errors if `value` violates the schema `key` at `path`. Warnings are omitted."""
    if not key.accepts_value(value) and not key.is_possible_sentinel(value):
        yield build_error(
            FindingCode.VALUE_INVALID,
            f"{keypath.format_key_path(path)} must be {key.describe_valid_values()}.",
        )
    for finding in check_named_value(draft.name, path, key, value):
        if finding.code == FindingCode.WRONG_TYPE:
            yield replace(finding, level="error")
