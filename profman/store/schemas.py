"""Schemas and readers of the files that users write: presets, fleets and suites."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    create_model,
    field_validator,
    model_validator,
)

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, ProfmanError, build_error
from profman.formats import keypath, toml_positions, tomlfile
from profman.formats.text import format_suggestion
from profman.setting_specs import SETTING_SPECS, SettingSpec
from profman.state import Runtime
from profman.store import files

VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
RawKeys = Annotated[
    dict[str, Any],
    Field(default_factory=dict, description="Keys for config.yaml, written as given"),
]


class StrictModel(BaseModel):
    """A model that rejects unknown keys and does not coerce types."""

    model_config = ConfigDict(
        extra="forbid", strict=True, use_attribute_docstrings=True, defer_build=True
    )


def _create_setting_field(setting: SettingSpec) -> Any:
    def validate_value(value: Any) -> Any:
        valid = setting.parse_value(value)
        if valid is None:
            raise ValueError(f"should be {setting.kind.expected}")
        return valid

    annotation = Annotated[
        Any, BeforeValidator(validate_value), WithJsonSchema(setting.kind.schema)
    ]
    return annotation, Field(None, description=setting.help)


_SETTING_FIELDS = {name: _create_setting_field(setting) for name, setting in SETTING_SPECS.items()}
if TYPE_CHECKING:
    SettingsTable = StrictModel
else:
    SettingsTable = create_model("SettingsTable", __base__=StrictModel, **_SETTING_FIELDS)


class SlotTable(SettingsTable):
    """The route and settings of one slot."""

    model: str | None = None
    provider: str | None = None
    base_url: str | None = None
    check_url: str | None = None
    api_key_env: VariableName | None = None
    """The name of the variable that contains the API key."""


class FallbackTable(SlotTable):
    """A model that is used when the previous models in the chain fail."""

    model: str


class AuxTable(FallbackTable):
    """A model for auxiliary tasks."""

    tasks: list[str] = Field(default_factory=list)
    """The auxiliary tasks that use the model. By default, all text tasks."""


def _normalize_tables(value: Any) -> Any:
    """Return `value` as a list of tables, expanding a single table or a model name."""
    items = value if isinstance(value, list) else [value]
    return [{"model": item} if isinstance(item, str) else item for item in items]


def _create_tables_validator(table: Any) -> BeforeValidator:
    return BeforeValidator(
        _normalize_tables, json_schema_input_type=list[table | str] | table | str
    )


class SecondarySlotsTable(SettingsTable):
    """A settings table that also accepts fallbacks and auxiliary tasks."""

    fallbacks: Annotated[list[FallbackTable] | None, _create_tables_validator(FallbackTable)] = None
    """The complete fallback chain, in order."""
    delegate_fallbacks: Annotated[
        list[FallbackTable] | None, _create_tables_validator(FallbackTable)
    ] = None
    """The complete fallback chain of delegated tasks, in order."""
    aux: Annotated[list[AuxTable] | None, _create_tables_validator(AuxTable)] = None


class PresetFile(SecondarySlotsTable):
    """The schema of a profman preset file."""

    model_config = ConfigDict(title="Preset")

    format: Literal[1] = 1
    description: str = ""
    extends: str | None = None
    """The preset from which this preset inherits values."""
    persona: str | None = None
    thinks: bool = False
    """Whether to warn if the model is not a reasoning model."""
    config: RawKeys


class FleetProfileTable(SlotTable, SecondarySlotsTable):
    """The settings that a fleet manages in one profile."""

    clone_from: str | None = None
    """The profile to clone. Used only when the profile is created."""
    description: str | None = None
    """The description of the profile."""
    variables: list[VariableName] | None = None
    """The variables that .env must define. A missing one is copied from the environment."""
    runtime: Runtime | None = None
    preset: str | None = None
    persona: str | None = None
    """The name of a persona template."""
    persona_file: str | None = None
    """The path of a persona file, relative to the fleet file."""
    persona_text: str | None = None
    delegate_to: str | list[str] | None = None
    """The profile that the delegate is copied from, or a list of profiles that form a team."""
    delegate: SlotTable | None = None
    """The delegate's route and settings or, with `delegate_to`, only its settings."""
    derived: dict[str, str] | None = None
    """The base model of each derived model in `config`, from which `apply` can create it."""
    config: RawKeys

    @field_validator("delegate_to", mode="before")
    @classmethod
    def _validate_delegate_to(cls, value: Any) -> Any:
        """Report an invalid value once, instead of once for each member of the union."""
        names = value if isinstance(value, list) else [value]
        if not names or not all(isinstance(name, str) and name.strip() for name in names):
            raise ValueError("should be a profile name, or a non-empty list of profile names")
        return value

    @field_validator("*", mode="wrap")
    @classmethod
    def _allow_empty_override(cls, value: Any, validate: Callable[[Any], Any], info: Any) -> Any:
        """Accept an empty string, which cancels a default, for every field except `config`."""
        if value == "" and info.field_name != "config":
            return value
        return validate(value)


class Fleet(StrictModel):
    """A profman fleet: many profiles in one file."""

    format: Literal[1] = 1
    defaults: FleetProfileTable | None = None
    profiles: dict[str, FleetProfileTable]


NonBlankText = Annotated[str, Field(pattern=r"\S")]


class TaskTable(StrictModel):
    """A prompt, and one criterion for grading the reply."""

    prompt: NonBlankText
    name: str = ""
    expect: Annotated[NonBlankText, WithJsonSchema({"type": ["string", "number"]})] = ""
    """A number or words that the answer must contain."""
    matches: NonBlankText = ""
    """A regular expression to find in the answer."""
    calls: str = Field("", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    """The name of a tool that the reply must call."""

    @field_validator("expect", mode="before")
    @classmethod
    def _convert_to_string(cls, value: Any) -> Any:
        return str(value).strip() if type(value) in (int, float, str) else value

    @field_validator("matches")
    @classmethod
    def _validate_pattern(cls, pattern: str) -> str:
        if "\b" in pattern:
            raise ValueError("TOML reads \\b in double quotes as a backspace, so use single quotes")
        try:
            re.compile(pattern)
        except (re.error, OverflowError) as cause:
            raise ValueError(f"is not a regular expression: {cause}") from None
        return pattern

    @model_validator(mode="after")
    def _require_one_criterion(self) -> Self:
        if sum(map(bool, (self.expect, self.matches, self.calls))) != 1:
            raise ValueError("requires exactly one of expect, matches and calls")
        return self


class Suite(StrictModel):
    """Tasks for `profman compare`."""

    format: Literal[1] = 1
    tasks: list[TaskTable] = Field(min_length=1, max_length=1000)


_SCHEMAS_BY_KEY: dict[str, type[StrictModel]] = {
    "defaults": FleetProfileTable,
    "profiles": FleetProfileTable,
    "delegate": SlotTable,
    "fallbacks": FallbackTable,
    "delegate_fallbacks": FallbackTable,
    "aux": AuxTable,
    "tasks": TaskTable,
}
_MAX_REPORTED_PROBLEMS = 10
_MISSING_KEY_FIXES = {"profiles": "Add a [profiles.NAME] table.", "tasks": "Add a [[tasks]] table."}


def read_preset(path: Path) -> dict[str, Any]:
    """Return the keys that the preset file at `path` sets explicitly."""
    values: dict[str, Any] = keypath.copy_data(_parse_preset(files.read_text(path), path))
    return values


@lru_cache(maxsize=64)
def _parse_preset(text: str, path: Path) -> dict[str, Any]:
    """Cached, since each profile of a fleet reads its preset again."""
    return _parse_validated_toml(PresetFile, text, path)


def read_fleet(path: Path) -> dict[str, Any]:
    return _parse_validated_toml(Fleet, files.read_text(path), path)


def read_suite(path: Path) -> dict[str, Any]:
    return _parse_validated_toml(Suite, files.read_text(path), path)


def _parse_validated_toml(schema: type[StrictModel], text: str, path: Path) -> dict[str, Any]:
    """Return the explicit keys of `text`, read from `path`. Raise `ProfmanError` if `schema` fails."""
    try:
        valid = schema.model_validate(tomlfile.load_toml(text, str(path)))
        return valid.model_dump(exclude_unset=True, warnings=False)
    except ValidationError as cause:
        problems = cause.errors(include_input=False)[:_MAX_REPORTED_PROBLEMS]
    findings = []
    lines = toml_positions.find_line_numbers(text, [problem["loc"] for problem in problems])
    for problem, line in zip(problems, lines, strict=True):
        message, fix = _describe_problem(schema, problem)
        location = f"{path}, line {line}" if line else path
        findings.append(build_error(FindingCode.FILE_INVALID, f"{location}: {message}", fix))
    raise ProfmanError(*findings)


def _describe_problem(schema: type[StrictModel], problem: Mapping[str, Any]) -> tuple[str, str]:
    """Return the message and the fix for the pydantic validation error `problem`."""
    path: KeyPath = problem["loc"]
    key = ".".join(part for part in path if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        parent_schemas = (
            _SCHEMAS_BY_KEY[part] for part in reversed(path[:-1]) if part in _SCHEMAS_BY_KEY
        )
        known_keys = next(parent_schemas, schema).model_fields
        hint = format_suggestion(str(path[-1]), known_keys)
        fix = "" if hint else f"Use one of: {', '.join(known_keys)}"
        return f"{key} is not a known key.{hint}", fix
    if problem["type"] == "missing":
        return f"{key} is missing.", _MISSING_KEY_FIXES.get(key, "")
    if problem["type"] == "string_pattern_mismatch":
        return f"{key} is empty, or contains an invalid character.", ""
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{key}: {reason}.", ""
