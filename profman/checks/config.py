"""Checks of `config.yaml` against the schema of Hermes's keys."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from profman.finding_codes import FindingCode
from profman.findings import (
    Finding,
    KeyPath,
    ProfmanError,
    Repair,
    build_error,
    build_note,
    build_warning,
)
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats import keypath
from profman.formats.near_misses import find_near_misses
from profman.formats.section_cache import cache_by_section
from profman.formats.text import format_list
from profman.hermes import keep_alive, secret_references, secrets, toolsets, variables
from profman.hermes.config_schema import ANY_NAME, KeySchema, is_serialized_list
from profman.hermes.route import DELEGATE, MAIN, Route, Slot
from profman.hermes.rules import HermesRules, IgnoredKey
from profman.hermes.settings import DEFAULT_SOURCE
from profman.profile import Profile
from profman.setting_specs import BODY_FIELDS, SETTING_SPECS

_LISTS_PARSED_FROM_TEXT = (toolsets.DISABLED, ("command_allowlist",), ("skills", "disabled"))
_MAX_DISPLAYED_VALUE_LENGTH = 60


class _InvalidKey(NamedTuple):
    """A key that is ignored or unknown, or whose value has a wrong type or an unknown name."""

    path: KeyPath
    schema: KeySchema | None
    ignore_rule: IgnoredKey | None = None


def check_config(profile: Profile) -> Iterator[Finding]:
    """Yield findings for unknown, ignored or overridden keys, wrong types and inline secrets."""
    unknown_keys: list[str] = []
    yield from _check_keys(profile, unknown_keys)
    if unknown_keys:
        yield build_note(
            FindingCode.KEY_UNKNOWN,
            f"Hermes {profile.rules.version} is not known to read {format_list(unknown_keys)}. "
            "Such keys are kept, since a newer Hermes or a plugin may.",
        )
    misplaced = (
        secret
        for secret in profile.inline_secrets
        if secret_references.should_move_to_dotenv(profile.settings, secret)
        and not variables.parse_unsupported_reference(profile.settings, secret.text)
    )
    for path in dict.fromkeys(secret.path for secret in misplaced):
        message = f"{keypath.format_key_path(path)} contains a secret in plain text. Secrets belong in .env."
        yield build_warning(
            FindingCode.SECRET_IN_CONFIG,
            message,
            build_repair_fix(profile.name),
            Repair(repair_action="move secrets"),
        )
    for name, section in (("max_turns", "agent"), ("context_length", "model")):
        effective_value = profile.settings.get_value(section, name).value
        if name in profile.config and effective_value not in (None, profile.config[name]):
            message = f"{name} has no effect, since {section}.{name} is set."
            yield build_warning(
                FindingCode.SETTING_OVERRIDDEN, message, f"Set {section}.{name} instead."
            )


def find_ignore_rule(rules: HermesRules, path: KeyPath) -> IgnoredKey | None:
    """Return the rule by which Hermes ignores the key at `path`, or None if it reads the key.

    Hermes reads a request field only in `extra_body`.
    """
    if path[:-1] in ((), ("model",), ("agent",), ("delegation",)) and path[-1] in BODY_FIELDS:
        declared = rules.keys.lookup_exact_key(path)
        if declared is None or declared.is_only_documented:
            return IgnoredKey(setting_name=BODY_FIELDS[path[-1]].name)
    return rules.find_ignored_key(path)


def describe_ignored_key(profile: str, path: KeyPath, ignored_key: IgnoredKey) -> tuple[str, str]:
    """Return the message and the fix for the ignored key at `path`. The fix may be empty."""
    message = f"Hermes ignores {keypath.format_key_path(path)}."
    if ignored_key.replacement:
        message += f" Use {ignored_key.replacement}."
    if not ignored_key.setting_name:
        return message, ""
    operation = Operation.DELEGATE_SET if path[0] == "delegation" else Operation.ROUTE_SET
    return message, build_fix(operation, profile=profile, **{ignored_key.setting_name: "VALUE"})


def describe_misplaced_key(rules: HermesRules, path: KeyPath, value: Any) -> str:
    """Return a sentence that names the section of the unknown `path`, or "" if there is none."""
    leaf_path, _ = next(keypath.list_leaves(value, path, lists=False))
    matches = rules.keys.find_in_other_sections(leaf_path)
    if not matches:
        return ""
    expected = " or ".join(map(keypath.format_key_path, matches))
    name = keypath.format_key_path(leaf_path)
    return f"{name} seems to be in the wrong section. Hermes reads that setting at {expected}."


def check_named_value(
    profile_name: str, path: KeyPath, key: KeySchema, value: Any
) -> Iterator[Finding]:
    """Report a `value` that is not among the known values of `key`."""
    if not key.is_unknown_value(value):
        return
    description = f"{keypath.format_key_path(path)} is {secrets.mask_secrets(value, path)}"
    if near_misses := find_near_misses(value, key.known_values):
        message = f"{description}. Did you mean {near_misses[0]}?"
        fix = build_fix(
            Operation.CONFIG_SET,
            keypath.format_key_path(path),
            near_misses[0],
            profile=profile_name,
        )
        create_finding = build_error if key.lists_all_built_in_values else build_warning
        yield create_finding(FindingCode.WRONG_TYPE, message, fix)
    elif key.lists_all_built_in_values:
        message = (
            f"{description}, which requires a plugin or a newer Hermes. "
            f"The built-in values are {format_list(key.known_values)}."
        )
        yield build_warning(
            FindingCode.VALUE_UNKNOWN,
            message,
            build_fix(
                Operation.CONFIG_SET, keypath.format_key_path(path), "VALUE", profile=profile_name
            ),
        )


def _check_keys(profile: Profile, unknown_keys: list[str]) -> Iterator[Finding]:
    """Report the invalid keys, and append each unknown key with no finding to `unknown_keys`."""
    for path, key, ignored_key in _find_invalid_config_keys(profile.config, profile.rules):
        value = keypath.get_value(profile.config, path)
        if ignored_key:
            yield _report_ignored_key(profile, path, value, ignored_key)
        elif key is None:
            if finding := _check_unknown_key(profile, path, value):
                yield finding
            else:
                unknown_keys.append(keypath.format_key_path(path))
        elif key.accepts_value(value):
            yield from check_named_value(profile.name, path, key, value)
        elif not _is_parsed_as_list(profile.rules, path, value):
            yield _report_wrong_type(profile, path, key, value)


@cache_by_section
def _find_invalid_config_keys(config: dict[Any, Any], rules: HermesRules) -> Iterator[_InvalidKey]:
    return _find_invalid_keys(rules, rules.keys, (), config)


def _find_invalid_keys(
    rules: HermesRules, key: KeySchema, path: KeyPath, data: Any
) -> Iterator[_InvalidKey]:
    """Compare `data`, the mapping or list at `path`, with its schema `key` recursively."""
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for name, value in items:
        child_path = (*path, name)
        child_key = key.get_child(name)
        ignored_key = find_ignore_rule(rules, child_path)
        if ignored_key or child_key is None or not child_key.accepts_value(value):
            yield _InvalidKey(child_path, child_key, ignored_key)
        elif child_key.known_values:
            if child_key.is_unknown_value(value):
                yield _InvalidKey(child_path, child_key)
        elif child_key.children and isinstance(value, dict | list):
            is_single_item = child_key.kind == "list" and isinstance(value, dict)
            schema = child_key.children.get(ANY_NAME, child_key) if is_single_item else child_key
            yield from _find_invalid_keys(rules, schema, child_path, value)


def _check_unknown_key(profile: Profile, path: KeyPath, value: Any) -> Finding | None:
    fix = build_fix(Operation.CONFIG_EDIT, profile=profile.name)
    if expected := profile.rules.keys.find_near_miss(path):
        message = (
            f"{keypath.format_key_path(path)} is not a key of Hermes {profile.rules.version}. "
            f"Did you mean {keypath.format_key_path(expected)}?"
        )
        return build_warning(FindingCode.KEY_TYPO, message, fix)
    if message := describe_misplaced_key(profile.rules, path, value):
        return build_warning(FindingCode.KEY_MISPLACED, message, fix)
    return None


def _is_parsed_as_list(rules: HermesRules, path: KeyPath, value: Any) -> bool:
    """Return whether `value` is a list stored as text, at a key where Hermes 1.0 parses it."""
    is_parsed = path in _LISTS_PARSED_FROM_TEXT or path[:-1] == toolsets.CLI[:1]
    return is_parsed and is_serialized_list(value) and not rules.is_legacy


def _report_ignored_key(
    profile: Profile, path: KeyPath, value: Any, ignored_key: IgnoredKey
) -> Finding:
    message, fix = describe_ignored_key(profile.name, path, ignored_key)
    slot = DELEGATE if path[0] == "delegation" else MAIN
    setting_name = ignored_key.setting_name
    repair = None
    route = profile.routes.get(slot)
    if not (setting_name and route and _can_apply_setting(route, setting_name)):
        fix = ""  # Setting the flag would not remove this key.
    elif setting_name == "max_tokens":
        if not profile.rules.is_legacy:
            message += " With no limit set, Hermes raises max_tokens when a reply is truncated."
    else:
        raw_values = _iter_ignored_values(profile, slot, setting_name)
        values = set(map(SETTING_SPECS[setting_name].parse_value, raw_values))
        if len(values) == 1 and None not in values:
            repair = Repair(paths_to_remove=(path,), options_to_set={setting_name: values.pop()})
    if str(path[-1]).endswith("key_env") and not profile.settings.get_value(
        "delegation", "api_key"
    ):
        repair = Repair(
            values_to_set={("delegation", "api_key"): f"${{{value}}}"}, paths_to_remove=(path,)
        )
    if repair:
        finding = build_warning(
            FindingCode.KEY_INERT, message, build_repair_fix(profile.name), repair
        )
        return finding.with_location(profile.name, slot)
    if not fix:
        fix = build_fix(Operation.CONFIG_UNSET, keypath.format_key_path(path), profile=profile.name)
    return build_warning(FindingCode.KEY_INERT, message, fix)


def _iter_ignored_values(profile: Profile, slot: Slot, setting_name: str) -> Iterator[Any]:
    """Yield the value of each ignored key of `slot` that corresponds to `setting_name`."""
    for path, value in keypath.list_leaves(profile.config, lists=False):
        if len(path) > 2:
            continue
        ignored_key = find_ignore_rule(profile.rules, path)
        is_in_slot = (path[0] == "delegation") == (slot == DELEGATE)
        if ignored_key and ignored_key.setting_name == setting_name and is_in_slot:
            yield profile.settings.expand_variables(value)


def _can_apply_setting(route: Route, setting_name: str) -> bool:
    """Return whether `route` supports `setting_name`, and no effective key sets it already."""
    if setting_name == "keep_alive" and keep_alive.get_fields(route):
        return False
    field_name = "reasoning_effort" if setting_name == "effort" else setting_name
    source = route.sources.get(field_name, DEFAULT_SOURCE)
    is_inherited = route.slot == DELEGATE and source.path == ("model", "max_tokens")
    return route.supports_extra_body and (source == DEFAULT_SOURCE or is_inherited)


def _report_wrong_type(profile: Profile, path: KeyPath, key: KeySchema, value: Any) -> Finding:
    name = keypath.format_key_path(path)
    repair = None
    if isinstance(value, str):
        try:
            repair = Repair(values_to_set={path: profile.rules.keys.parse_value(path, value)})
        except ProfmanError:
            repair = None
    if repair:
        fix = build_repair_fix(profile.name)
    else:
        fix = build_fix(Operation.CONFIG_SET, name, "VALUE", profile=profile.name)
    if key.kind == "list" and is_serialized_list(value):
        effect = "ignores"
        if path == ("command_allowlist",):
            effect = "splits into characters, so that a * in it allows any command"
        message = f"{name} is a list stored as text, which Hermes {effect}."
        return build_error(FindingCode.LIST_AS_TEXT, message, fix, repair)
    masked_value = repr(secrets.mask_secrets(value, path))[:_MAX_DISPLAYED_VALUE_LENGTH]
    # Hermes converts digit strings, and a type inferred from a default may not be the only one.
    is_digits = key.kind in ("integer", "number") and str(value).isdigit() and repair
    is_true = key.kind == "boolean" and str(value).lower() == "true"
    create_finding = build_warning if key.is_inferred or is_digits or is_true else build_error
    message = f"{name} must be {key.describe_valid_values()}, not {masked_value}."
    return create_finding(FindingCode.WRONG_TYPE, message, fix, repair)
