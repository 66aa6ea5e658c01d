"""The specifications of the settings that a user can request for a model, such as `temperature`.

Flags, presets, fleets, `preset save`, `capture`, `delegate set --to` and fixes all use this table.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.fixes.formatting import format_flag
from profman.formats.text import parse_integer
from profman.hermes import compression, deferral, endpoints, keep_alive, toolsets
from profman.hermes.effort import EFFORTS, parse_effort
from profman.hermes.route import MAIN, Route, Slot
from profman.hermes.settings import DEFAULT_SOURCE, Settings, SourcedValue


class ValueType(NamedTuple):
    """The type of a setting's values: its description, converter, flag type and JSON schema."""

    expected: str
    convert: Callable[[Any], Any]
    """Returns the converted value, or None if it is invalid."""
    flag_type: type
    metavar: str
    schema: dict[str, Any]


def _build_number_type(minimum: float, maximum: float) -> ValueType:
    def convert_value(value: Any) -> float | None:
        is_valid = not isinstance(value, bool) and minimum <= float(value) <= maximum
        return float(value) if is_valid else None

    schema = {"type": "number", "minimum": minimum, "maximum": maximum}
    return ValueType(
        f"a number from {minimum:g} to {maximum:g}", convert_value, float, "NUMBER", schema
    )


def _build_integer_type(
    maximum: int, metavar: str, parse_text: Callable[[str], int] = int, minimum: int = 1
) -> ValueType:
    def convert_value(value: Any) -> int | None:
        value = parse_text(value) if isinstance(value, str) else value
        return value if type(value) is int and minimum <= value <= maximum else None

    schema = {"type": "integer", "minimum": minimum, "maximum": maximum}
    if parse_text is int:
        return ValueType(
            f"an integer from {minimum} to {maximum:,}", convert_value, int, metavar, schema
        )
    integer_or_string_schema = {"anyOf": [schema, {"type": "string"}]}
    return ValueType(
        "a number of tokens, such as 65536 or 64k",
        convert_value,
        str,
        metavar,
        integer_or_string_schema,
    )


TOKENS = _build_integer_type(2**24, "TOKENS", parse_integer)
EFFORT = ValueType(
    f"one of {', '.join(EFFORTS)}", parse_effort, str, "LEVEL", {"enum": [*EFFORTS, "off", False]}
)
DURATION = ValueType(
    f"a duration from 1s to {keep_alive.MAX_DAYS}d, such as 90s, 30m or 1h30m, or forever",
    keep_alive.normalize_keep_alive,
    str,
    "DURATION",
    {"anyOf": [{"type": "integer"}, {"type": "string"}]},
)


def _parse_toolsets(value: Any) -> str | None:
    """Return the toolset names in `value` as a comma-separated string, or None if invalid."""
    if not isinstance(value, str | list | tuple):
        return None
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not names and value != []:
        return None
    if not all(re.fullmatch(r"[\w*.:-]+", name) for name in names):
        return None
    return ",".join(dict.fromkeys(names)) or "none"


TOOLSETS = ValueType(
    "on-demand, lean, all, none, or names such as file,web",
    _parse_toolsets,
    str,
    "NAMES",
    {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]},
)


BOOLEAN = ValueType(
    "true or false",
    lambda value: value if type(value) is bool else None,
    bool,
    "",
    {"type": "boolean"},
)


class BodyField(NamedTuple):
    """Storage of a setting as a request field in a provider entry's `extra_body`."""

    name: str

    def read_value(self, settings: Settings, route: Route) -> SourcedValue:
        return SourcedValue(route.body.get(self.name), route.get_source(self.name))

    def has_value(self, settings: Settings, route: Route, value: Any) -> bool:
        """Return whether `route` sends `value`, and its named entry sets no different value."""
        entry = endpoints.resolve_main_endpoint(settings).entry if route.slot == MAIN else None
        entry_value = (
            settings.get_value(*entry.path, "extra_body", self.name) if entry else SourcedValue()
        )
        return bool(route.body.get(self.name) == value and entry_value.value in (None, value))


class ConfigKey(NamedTuple):
    """Storage of a setting as a key of `config.yaml`, with one path for each slot."""

    main: KeyPath
    delegate: KeyPath
    legacy_main: KeyPath = ()

    def get_path(self, slot: Slot) -> KeyPath:
        return self.main if slot == MAIN else self.delegate

    def read_value(self, settings: Settings, route: Route) -> SourcedValue:
        legacy_value = SourcedValue()
        if self.legacy_main and route.slot == MAIN:
            legacy_value = settings.get_value(*self.legacy_main)
        return settings.get_value(*self.get_path(route.slot)) or legacy_value

    def has_value(self, settings: Settings, route: Route, value: Any) -> bool:
        return bool(self.read_value(settings, route).value == value)


class CustomStorage(NamedTuple):
    """Storage of a setting that has a dedicated writer function in `planning/tuning.py`."""

    read_value: Callable[[Settings, Route], SourcedValue]


class SettingSpec(NamedTuple):
    """The specification of one setting: its name, value type, storage and help text."""

    name: str
    kind: ValueType
    storage: BodyField | ConfigKey | CustomStorage
    help: str
    is_for_delegates: bool = True

    @property
    def flag(self) -> str:
        return format_flag(self.name)

    def parse_value(self, value: Any) -> Any:
        """Return `value` converted to this setting's type, or None if it is invalid."""
        with suppress(TypeError, ValueError, OverflowError):
            return self.kind.convert(value)
        return None


def _read_toolsets(settings: Settings, route: Route) -> SourcedValue:
    selection = settings.get_value(*toolsets.CLI)
    if not deferral.is_on_demand(settings):
        return selection
    names = toolsets.get_configured_names(settings, toolsets.CLI)
    if names == []:
        return selection
    deferred = settings.get_value(*deferral.DEFERRED_TOOLS)
    return deferred._replace(value=[toolsets.ON_DEMAND, *(names or ())])


_SPECS = (
    SettingSpec(
        "timeout",
        _build_integer_type(86_400, "SECONDS"),
        CustomStorage(lambda settings, route: settings.get_value("terminal", "timeout")),
        "The timeout in seconds for a shell command, and for the model's first token in each attempt.",
    ),
    SettingSpec(
        "context",
        TOKENS,
        CustomStorage(
            lambda settings, route: SourcedValue(route.context, route.get_source("context"))
        ),
        "The context length, such as 65536 or 64k.",
    ),
    SettingSpec("temperature", _build_number_type(0, 2), BodyField("temperature"), "From 0 to 2."),
    SettingSpec(
        "top_p",
        _build_number_type(0, 1),
        BodyField("top_p"),
        "The nucleus sampling threshold, from 0 to 1. Lower excludes unlikely tokens.",
    ),
    SettingSpec(
        "top_k",
        _build_integer_type(1_000_000, "N", minimum=0),
        BodyField("top_k"),
        "Sample from the N most likely tokens. 0 is no limit.",
    ),
    SettingSpec(
        "min_p",
        _build_number_type(0, 1),
        BodyField("min_p"),
        "The minimum relative token probability, from 0 to 1. Higher excludes unlikely tokens.",
    ),
    SettingSpec(
        "presence_penalty",
        _build_number_type(-2, 2),
        BodyField("presence_penalty"),
        "From -2 to 2. Higher penalizes tokens that already occurred.",
    ),
    SettingSpec(
        "frequency_penalty",
        _build_number_type(-2, 2),
        BodyField("frequency_penalty"),
        "From -2 to 2. Higher penalizes tokens by how often they occurred.",
    ),
    SettingSpec(
        "repeat_penalty",
        _build_number_type(0, 2),
        BodyField("repeat_penalty"),
        "From 0 to 2. Above 1 penalizes repetition.",
    ),
    SettingSpec(
        "sampling",
        ValueType(
            "model",
            lambda value: value if value == "model" else None,
            str,
            "model",
            {"enum": ["model"]},
        ),
        CustomStorage(lambda settings, route: SourcedValue()),
        "Use the model's default for each sampling parameter that no flag sets.",
    ),
    SettingSpec(
        "max_turns",
        _build_integer_type(100_000, "N"),
        ConfigKey(("agent", "max_turns"), ("delegation", "max_iterations"), ("max_turns",)),
        "The maximum number of model requests for one question.",
    ),
    SettingSpec(
        "max_tokens",
        TOKENS,
        CustomStorage(BodyField("max_tokens").read_value),
        "The maximum number of tokens in one reply, including thinking.",
    ),
    SettingSpec(
        "compress_at",
        TOKENS,
        CustomStorage(compression.get_configured_threshold),
        "The prompt size at which Hermes compresses the conversation, such as 48k.",
    ),
    SettingSpec(
        "effort",
        EFFORT,
        CustomStorage(BodyField("reasoning_effort").read_value),
        "The reasoning effort, such as none, low, medium or high.",
    ),
    SettingSpec(
        "keep_alive",
        DURATION,
        CustomStorage(lambda settings, route: keep_alive.get_keep_alive(route)),
        "How long the server keeps the idle model and its prompt cache, such as 30m, 2h or forever.",
    ),
    SettingSpec(
        "toolsets",
        TOOLSETS,
        CustomStorage(_read_toolsets),
        "on-demand (most tools load when asked for), lean (files and a shell), all, none, or a list such as file,web.",
        is_for_delegates=False,
    ),
    SettingSpec(
        "local_only",
        BOOLEAN,
        CustomStorage(lambda settings, route: SourcedValue(settings.local_only or None)),
        "Keep auxiliary tasks on your own servers, and reject any hosted model.",
        is_for_delegates=False,
    ),
)
SETTING_SPECS = {spec.name: spec for spec in _SPECS}
FIELD_ALIASES = {"repeat_penalty": "repetition_penalty"}
"""The alias that some servers require for a request field."""
BODY_FIELDS = {spec.storage.name: spec for spec in _SPECS if isinstance(spec.storage, BodyField)}


def get_configured_settings(settings: Settings, route: Route) -> dict[str, SourcedValue]:
    """Return the valid settings that are explicitly configured for `route`, by name."""
    configured = {}
    for name, spec in SETTING_SPECS.items():
        value = spec.storage.read_value(settings, route)
        if value.source == DEFAULT_SOURCE:
            continue
        converted = spec.parse_value(value.value)
        if converted is not None:
            configured[name] = value._replace(value=converted)
    return configured


def get_configured_values(settings: Settings, route: Route) -> dict[str, Any]:
    """Return the values of `get_configured_settings`, without their sources."""
    return {name: value.value for name, value in get_configured_settings(settings, route).items()}


def get_extra_fields(route: Route) -> dict[str, Any]:
    """Return the fields in the `extra_body` of `route` that correspond to no setting."""
    aliases = [alias for name, alias in FIELD_ALIASES.items() if name in route.body]
    known_names = (
        *BODY_FIELDS,
        *aliases,
        *keep_alive.get_fields(route),
        "max_tokens",
        "reasoning_effort",
    )
    return {
        name: value
        for name, value in route.body.items()
        if name not in known_names and route.get_source(name).is_in_extra_body
    }
