"""Record the keys that a preset or a delegate wrote, so that they can be reverted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from profman.findings import KeyPath
from profman.formats import keypath
from profman.formats.keypath import MISSING
from profman.hermes import secrets
from profman.hermes.route import DELEGATE, MAIN, Slot
from profman.planning.draft import Draft, KeyWrite
from profman.profile import Profile
from profman.state import SlotManagedKeys, from_toml, to_toml


def get_managed_keys(draft: Draft, slot: Slot) -> SlotManagedKeys:
    """Return the record of `slot`. A secondary slot gets an empty record that is not stored."""
    return {MAIN: draft.state.main, DELEGATE: draft.state.delegate}.get(slot) or SlotManagedKeys()


@contextmanager
def record_writes(draft: Draft, slot: Slot | None) -> Iterator[None]:
    """Within this block, record each `write_key` for `slot`, or for no slot if it is None."""
    previous_slot = draft.recorded_slot
    draft.recorded_slot = slot
    yield
    draft.recorded_slot = previous_slot


def write_key(draft: Draft, path: KeyPath, value: Any) -> None:
    """Set `path` to `value`, or remove it if `value` is MISSING.

    The write is recorded for `draft.recorded_slot`, unless either value contains a secret.
    """
    current = keypath.get_value(draft.config, path, MISSING)
    key = keypath.format_key_path(path)
    if keypath.is_strictly_equal(current, value):
        return
    previous_record = MISSING
    if draft.recorded_slot:
        previous_record = get_managed_keys(draft, draft.recorded_slot).written.get(key, MISSING)
    draft.key_writes.append(KeyWrite(path, current, draft.recorded_slot, previous_record))
    if draft.recorded_slot and not any(
        secrets.contains_secrets(item, path) for item in (current, value)
    ):
        tuning = get_managed_keys(draft, draft.recorded_slot)
        if key not in tuning.written and current is not MISSING:
            tuning.replaced[key] = to_toml(current)
        tuning.written[key] = to_toml(value)
    assign_key(draft, path, value)


def assign_key(draft: Draft, path: KeyPath, value: Any) -> None:
    """Set `path` to `value`, or remove it if `value` is MISSING, without recording the write."""
    if value is MISSING:
        keypath.remove_value(draft.config, path)
    else:
        draft.set_value(path, value)


def revert_writes(draft: Draft, writes: Sequence[KeyWrite]) -> None:
    """Undo the calls of `write_key` that logged `writes`, in the config and in the records."""
    for write in reversed(writes):
        assign_key(draft, write.path, write.previous_value)
        if write.recorded_slot is None:
            continue
        tuning = get_managed_keys(draft, write.recorded_slot)
        key = keypath.format_key_path(write.path)
        if write.previous_record is MISSING:
            tuning.written.pop(key, None)
            tuning.replaced.pop(key, None)
        else:
            tuning.written[key] = write.previous_record


def track_key(draft: Draft, slot: Slot, path: KeyPath) -> None:
    """Record the current value at `path` as managed by `slot`, unless it is unset or a secret."""
    if (value := draft.get_value(*path)) is not None and not secrets.contains_secrets(value, path):
        get_managed_keys(draft, slot).written[keypath.format_key_path(path)] = to_toml(value)


def is_unedited(draft: Draft, slot: Slot, key: str) -> bool:
    """Return whether `key` still has the value that was recorded for `slot`."""
    current = keypath.get_value(draft.config, keypath.parse_key_path(key), MISSING)
    return keypath.is_strictly_equal(
        to_toml(current), get_managed_keys(draft, slot).written.get(key)
    )


def revert_managed_keys(draft: Draft, slot: Slot) -> None:
    """Restore the previous value of each unedited managed key of `slot`, and clear its record."""
    tuning = get_managed_keys(draft, slot)
    for key in tuning.written:
        if not is_unedited(draft, slot, key):
            continue
        if key in tuning.replaced:
            draft.set_value(keypath.parse_key_path(key), from_toml(tuning.replaced[key]))
        else:
            keypath.remove_value(draft.config, keypath.parse_key_path(key))
    tuning.written = {}
    tuning.replaced = {}


def untrack_key(draft: Draft, path: KeyPath) -> None:
    """Remove `path` and its descendants from the managed keys of both slots."""
    for tuning in (draft.state.main, draft.state.delegate):
        matching_keys = [
            key for key in tuning.written if keypath.parse_key_path(key)[: len(path)] == path
        ]
        for key in matching_keys:
            del tuning.written[key]
            tuning.replaced.pop(key, None)


def has_preset_max_tokens(profile: Profile) -> bool:
    """Return whether a preset, and not the user, set the `max_tokens` that the main slot sends."""
    route = profile.routes[MAIN]
    tuning = profile.state.main
    written = tuning.written.get(route.get_source("max_tokens").key, MISSING)
    return written == route.max_tokens and "max_tokens" not in tuning.flags
