"""Write each setting to the config keys and request fields that the runtime reads it from."""

from collections.abc import Callable

from profman.facts import Model
from profman.finding_codes import FindingCode
from profman.hermes import fields
from profman.hermes.route import DELEGATE, MAIN, MANAGED_ENTRIES, Slot
from profman.planning import effort, entries, keep_alive, managed_keys, sampling, secondary_slot
from profman.planning.compression import write_compression_threshold
from profman.planning.desired_settings import DesiredSettings, SettingAssignment
from profman.planning.draft import Draft
from profman.planning.toolset_selection import write_toolsets
from profman.setting_specs import (
    BODY_FIELDS,
    FIELD_ALIASES,
    SETTING_SPECS,
    ConfigKey,
    CustomStorage,
)

_WRITTEN_ELSEWHERE = ("context", "sampling")
"""`context_length.py` writes the first, and `sampling.py` expands the second into request fields."""


def write_settings(draft: Draft, slot: Slot, desired: DesiredSettings, model: Model | None) -> None:
    """Write the `desired` settings of the main or delegate `slot`, except the context length."""
    requested = desired.defaults | desired.explicit
    is_delegate_separate = entries.separate_delegate(draft)
    old_route = draft.get_route(slot)
    supports_entry = bool(old_route.model) and old_route.supports_extra_body
    has_entry = supports_entry and (slot == MAIN or is_delegate_separate)
    sampling_model = model if has_entry else None
    values = {name: value for name, value in requested.items() if name not in BODY_FIELDS}
    values |= sampling.choose_sampling_fields(draft, slot, desired, sampling_model)
    for name in SETTING_SPECS:
        if name == "effort":
            # This also adjusts an effort that is already configured to the model.
            effort.plan_effort(draft, slot, desired, model, has_entry=has_entry)
        elif name == "keep_alive":
            keep_alive.plan_keep_alive(draft, slot, desired, model, has_entry=has_entry)
        elif name in values and name not in _WRITTEN_ELSEWHERE:
            is_flag = name in desired.explicit
            is_built_in = name in desired.built_in and not is_flag
            route = draft.get_route(slot)
            setting = SettingAssignment(values[name], is_flag, is_built_in, route, model, has_entry)
            _write_setting(draft, name, setting)
    sampling.record_inherited_values(draft, slot, desired, old_route, sampling_model)


def _write_setting(draft: Draft, name: str, setting: SettingAssignment) -> None:
    route = setting.route
    storage = SETTING_SPECS[name].storage
    if isinstance(storage, CustomStorage):
        _CUSTOM_WRITERS[name](draft, setting)
        return
    if storage.has_value(draft.settings, route, setting.value) and name not in FIELD_ALIASES:
        return
    if isinstance(storage, ConfigKey):
        managed_keys.write_key(draft, storage.get_path(route.slot), setting.value)
    elif setting.has_entry:
        entries.set_sampling_field(draft, route, setting.model, storage.name, setting.value)
    else:
        entries.report_unsent_field(draft, route, name)


def _write_timeout(draft: Draft, setting: SettingAssignment) -> None:
    """Write the shell timeout of the main slot, and raise each shorter model timeout."""
    route = setting.route
    seconds = setting.value
    if route.slot == MAIN:
        managed_keys.write_key(draft, ("terminal", "timeout"), seconds)
        draft.copy_to_dotenv("timeout")
    if not route.model or not route.base_url or route.provider == "auto":
        return
    timeouts = draft.get_route(route.slot).timeouts_by_path
    paths_to_raise = [path for path, timeout in timeouts.items() if timeout < seconds]
    parent = draft.get_route(MAIN)
    shares_timeout_key = (parent.provider, parent.model) == (route.provider, route.model)
    if paths_to_raise and shares_timeout_key and route.slot == DELEGATE:
        message = (
            "The timeout was not set: Hermes stores one timeout for each model, "
            "and the parent uses the same model."
        )
        draft.add_note(FindingCode.INTENT_NOT_CARRIED, message, parent.build_fix(timeout=seconds))
        return
    for path in paths_to_raise:
        managed_keys.write_key(draft, path, seconds)


def _write_max_tokens(draft: Draft, setting: SettingAssignment) -> None:
    """Write `max_tokens`. A default is capped at half the context length, or skipped if hosted."""
    route = setting.route
    tokens = setting.value
    if not setting.is_flag and (route.is_hosted or (setting.model and setting.model.is_remote)):
        return
    if not setting.is_flag and route.context:
        tokens = min(tokens, route.context // 2)
    is_key_supported = route.slot == MAIN and fields.supports_max_tokens_key(draft.settings)
    if setting.is_built_in:
        _write_initial_max_tokens(draft, setting, tokens)
        return
    if is_key_supported or (route.slot == MAIN and draft.get_value("model", "max_tokens")):
        managed_keys.write_key(draft, ("model", "max_tokens"), tokens)
    if setting.has_entry:  # the only location that every Hermes version reads
        entries.set_field(draft, route.slot, ("max_tokens",), tokens)
    _mark_max_tokens_explicit(draft, route.slot, tokens)
    after = draft.get_route(route.slot)
    if after.max_tokens != tokens and is_key_supported:
        message = f"{after.get_source('max_tokens')} overrides max_tokens."
        draft.add_error(
            route.slot, FindingCode.SETTING_OVERRIDDEN, message, "Remove the overriding key first."
        )
    elif after.max_tokens != tokens:
        entries.report_unsent_field(draft, route, "max_tokens")


def _write_initial_max_tokens(draft: Draft, setting: SettingAssignment, tokens: int) -> None:
    """Write a built-in preset's `max_tokens` only for a route that needs a fixed limit.

    Hermes raises `max_tokens` when it retries a truncated reply, but not a value in `extra_body`.
    So only standalone profiles need one, and servers that reject the default of Hermes 0.19.
    """
    route = setting.route
    rejects_default = bool(setting.model and setting.model.traits.rejects_large_max_tokens)
    is_needed = route.standalone or (draft.rules.is_legacy and rejects_default)
    if not is_needed or (route.is_explicit("max_tokens") and not route.standalone):
        return
    if route.slot == MAIN:
        managed_keys.write_key(draft, ("model", "max_tokens"), tokens)
    if setting.has_entry and draft.get_route(route.slot).max_tokens != tokens:
        entries.set_field(draft, route.slot, ("max_tokens",), tokens)


def _mark_max_tokens_explicit(draft: Draft, slot: Slot, tokens: int) -> None:
    """Record that the user chose this limit, so that `check --fix` does not remove it."""
    if slot == MAIN:
        draft.state.main.flags["max_tokens"] = tokens
    else:
        # The delegate's entry is removed with the delegate, so its keys need no record.
        managed_keys.untrack_key(draft, (*MANAGED_ENTRIES[DELEGATE], "extra_body", "max_tokens"))


def _write_local_only(draft: Draft, setting: SettingAssignment) -> None:
    """Store `local_only` in the state. It is not a managed key, so no later preset reverts it."""
    draft.state.local_only = setting.value
    if setting.value and not draft.settings.standalone:
        secondary_slot.pin_tasks(draft)


_CUSTOM_WRITERS: dict[str, Callable[[Draft, SettingAssignment], None]] = {
    "timeout": _write_timeout,
    "max_tokens": _write_max_tokens,
    "compress_at": write_compression_threshold,
    "toolsets": write_toolsets,
    "local_only": _write_local_only,
}
