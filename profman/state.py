"""Parse and serialize `profman.toml`, the per-profile state that only profman reads."""

from dataclasses import dataclass, field
from typing import Any, Literal

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats import keypath, tomlfile, yamldump, yamltree
from profman.formats.keypath import MISSING
from profman.formats.text import format_suggestion
from profman.hermes.layout import STATE

FORMAT = 3
Runtime = Literal["hermes", "standalone"]

_KEY_TYPES: dict[str, type] = {
    "format": int,
    "runtime": str,
    "local_only": bool,
    "preset": str,
    "persona": str,
    "replaceable_persona": str,
    "delegate_to": str,
    "delegate_digest": str,
    "tuned_model": str,
    "tuned_digest": str,
    "check_urls": dict,
    "key_hosts": dict,
    "derived_from": dict,
    "replaced_by_on_demand": dict,
    "compression_ratio": dict,
    "main": dict,
    "delegate": dict,
}
_TABLE_VALUE_TYPES: dict[str, type] = {"check_urls": str, "key_hosts": list, "derived_from": str}
_SLOT_KEY_TYPES: dict[str, type] = {
    "written": dict,
    "replaced": dict,
    "flags": dict,
    "inherited": dict,
}


@dataclass
class SlotManagedKeys:
    """The keys that a preset or `delegate set` wrote for one slot.

    A value that TOML cannot represent is stored as `{yaml = "…"}`.
    """

    written: dict[str, Any] = field(default_factory=dict)
    """The written values, by config key."""
    replaced: dict[str, Any] = field(default_factory=dict)
    """The previous values of those keys. A key that was unset is omitted."""
    flags: dict[str, Any] = field(default_factory=dict)
    """Explicit flags that later commands must still apply."""
    inherited: dict[str, Any] = field(default_factory=dict)
    """Sampling values that were copied from the model, and change with it."""


@dataclass
class ProfileState:
    """The persistent state that profman keeps for one profile. Hermes does not read it."""

    # Not a pydantic model: every command reads it, and that import doubles a fast command's time.
    format: int = FORMAT
    runtime: Runtime = "hermes"
    local_only: bool = False
    preset: str = ""
    persona: str = ""
    replaceable_persona: str = ""
    """Digest of a SOUL.md that profman copied, or wrote from a preset."""
    delegate_to: str = ""
    delegate_digest: str = ""
    """Digest of that profile's route when it was copied."""
    tuned_model: str = ""
    tuned_digest: str = ""
    check_urls: dict[str, str] = field(default_factory=dict)
    """The URL that profman uses for each server, by the URL that the runtime uses."""
    key_hosts: dict[str, list[str]] = field(default_factory=dict)
    """The origins that each API key may be sent to, by the key's fingerprint."""
    derived_from: dict[str, str] = field(default_factory=dict)
    """The base of each derived model."""
    replaced_by_on_demand: dict[str, Any] = field(default_factory=dict)
    """The value that disabled the tool search before `on-demand` enabled it, by config key."""
    compression_ratio: dict[str, Any] = field(default_factory=dict)
    """The `compression.threshold` that `compress_at` has `written`, and the one that it `replaced`."""
    main: SlotManagedKeys = field(default_factory=SlotManagedKeys)
    delegate: SlotManagedKeys = field(default_factory=SlotManagedKeys)

    @classmethod
    def parse(cls, text: str, label: str) -> ProfileState:
        """Parse the TOML `text`. `label` names the file in error messages."""
        return cls.from_stored(tomlfile.load_toml(text, label, FORMAT), label)

    @classmethod
    def from_stored(cls, data: dict[str, Any], label: str) -> ProfileState:
        """Build a state from parsed TOML `data`. Raises `file-invalid` for an invalid key or value."""
        if data.get("format", 1) == 1:
            data = _migrate_format_1(data)
        _validate_table(data, _KEY_TYPES, label)
        runtime = data.get("runtime", "hermes")
        if runtime not in ("hermes", "standalone"):
            raise _create_invalid_file_error(label, 'runtime must be "hermes" or "standalone".')
        return cls(
            format=FORMAT,  # format 3 only adds keys to format 2
            runtime=runtime,
            local_only=data.get("local_only", False),
            preset=data.get("preset", ""),
            persona=data.get("persona", ""),
            replaceable_persona=data.get("replaceable_persona", ""),
            delegate_to=data.get("delegate_to", ""),
            delegate_digest=data.get("delegate_digest", ""),
            tuned_model=data.get("tuned_model", ""),
            tuned_digest=data.get("tuned_digest", ""),
            check_urls=data.get("check_urls", {}),
            key_hosts=data.get("key_hosts", {}),
            derived_from=data.get("derived_from", {}),
            replaced_by_on_demand=data.get("replaced_by_on_demand", {}),
            compression_ratio=data.get("compression_ratio", {}),
            main=_parse_tuning(data.get("main", {}), label),
            delegate=_parse_tuning(data.get("delegate", {}), label),
        )

    def to_stored(self) -> dict[str, Any]:
        """Return the data of `profman.toml`, without empty values."""
        data = {
            "format": self.format,
            "runtime": self.runtime,
            "local_only": self.local_only,
            "preset": self.preset,
            "persona": self.persona,
            "replaceable_persona": self.replaceable_persona,
            "delegate_to": self.delegate_to,
            "delegate_digest": self.delegate_digest,
            "tuned_model": self.tuned_model,
            "tuned_digest": self.tuned_digest,
            "check_urls": self.check_urls,
            "key_hosts": self.key_hosts,
            "derived_from": self.derived_from,
            "replaced_by_on_demand": self.replaced_by_on_demand,
            "compression_ratio": self.compression_ratio,
            "main": _serialize_tuning(self.main),
            "delegate": _serialize_tuning(self.delegate),
        }
        return _drop_empty_values(data)

    def render(self, previous_text: str) -> str:
        """Return `previous_text`, the current TOML, rewritten to contain this state."""
        return tomlfile.rewrite_toml(previous_text, self.to_stored())


def to_toml(value: Any) -> Any:
    """Convert a `config.yaml` value to its representation in `profman.toml`."""
    items = value if isinstance(value, list) else [value]
    if all(isinstance(item, str | int | float) for item in items):
        return keypath.copy_data(value)
    return {"yaml": "" if value is MISSING else yamldump.format_inline(value, in_flow=True)}


def from_toml(value: Any) -> Any:
    """Convert a result of `to_toml` back to a `config.yaml` value."""
    return _parse_yaml_value(value["yaml"]) if isinstance(value, dict) else keypath.copy_data(value)


def _parse_yaml_value(text: str) -> Any:
    # Released versions stored the string "1e3" without quotes.
    return yamltree.load_yaml(text, STATE, "legacy") if text else MISSING


def _serialize_tuning(tuning: SlotManagedKeys) -> dict[str, Any]:
    table = {
        "written": tuning.written,
        "replaced": tuning.replaced,
        "flags": tuning.flags,
        "inherited": tuning.inherited,
    }
    return _drop_empty_values(table)


def _parse_tuning(table: dict[str, Any], label: str) -> SlotManagedKeys:
    _validate_table(table, _SLOT_KEY_TYPES, label)
    return SlotManagedKeys(
        written=table.get("written", {}),
        replaced=table.get("replaced", {}),
        flags=table.get("flags", {}),
        inherited=table.get("inherited", {}),
    )


def _drop_empty_values(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def _validate_table(table: dict[str, Any], key_types: dict[str, type], label: str) -> None:
    """Raise `file-invalid` for a key that is not in `key_types`, or a value of another type."""
    for key, value in table.items():
        if key not in key_types:
            raise _create_invalid_file_error(
                label, f"{key} is not a key of this file.{format_suggestion(key, key_types)}"
            )
        is_valid = type(value) is key_types[key]
        if is_valid and key in _TABLE_VALUE_TYPES:
            is_valid = all(isinstance(item, _TABLE_VALUE_TYPES[key]) for item in value.values())
        if not is_valid:
            raise _create_invalid_file_error(label, f"{key} has the wrong type.")


def _migrate_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Convert format 1 `data` to the current format.

    Format 1 stored each value as YAML text, under a label such as "preset agent.max_turns".
    """
    migrated: dict[str, Any] = data | {"format": FORMAT}
    table_names = {"tuned_values": "written", "prior_values": "replaced", "flags": "flags"}
    for old_name, new_name in table_names.items():
        for label, text in migrated.pop(old_name, {}).items():
            owner, _, key = label.partition(" ")
            slot_table = migrated.setdefault("main" if owner == "preset" else owner, {})
            slot_table.setdefault(new_name, {})[key] = to_toml(_parse_yaml_value(str(text)))
    return migrated


def _create_invalid_file_error(label: str, problem: str) -> ProfmanError:
    return create_error(
        FindingCode.FILE_INVALID, f"{label}: {problem}", "Correct the file in an editor."
    )
