"""The schema of config keys: look up a key, validate a value, and parse text as a key's type."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
lazy import zoneinfo

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, ProfmanError, create_error
from profman.formats import keypath, yamltree
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.formats.keypath import MISSING
from profman.formats.near_misses import find_near_misses
from profman.formats.text import find_close_matches, parse_integer
from profman.hermes import secrets
from profman.hermes.effort import EFFORTS, parse_effort

ANY_NAME = "*"
UNBOUNDED = 10**9
"""A `maximum` that only rejects absurd values, and that messages omit."""
_BOOLEAN_BY_TEXT = {
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}
_NUMBER_WITH_UNIT = r"\s*[\d.,_]+ ?[a-zA-Z]+\s*"
_SIZE_KEY_PATTERN = r"tokens|context|ctx|predict|bytes"
"""Matches the keys whose values accept the suffixes k (1024) and m (1024 ** 2)."""
_SENTINELS = ("auto", "none", "off", "on", "true", "false", "unlimited", "always", "never", "-1")
"""Values with which Hermes selects a mode, in keys whose default has another type."""
_MAX_SUGGESTIONS = 3
_MAX_DISPLAYED_CHARACTERS = 80
_KIND_DESCRIPTIONS = {
    "section": "a section of keys",
    "list": "a list",
    "text": "text",
    "boolean": "true or false",
    "integer": "an integer",
    "number": "a number",
    "zone": "a time zone such as Europe/Berlin",
}


@dataclass
class KeySchema:
    """The schema of one config key, with the schemas of its children."""

    kind: str
    """One of: section, list, text, boolean, integer, number, zone, any."""
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    is_inferred: bool = False
    """Whether `kind` was inferred from the default value, so that other kinds may be valid."""
    is_open: bool = False
    """Whether this section accepts names that are not in `children`."""
    default: Any = MISSING
    is_closed: bool = False
    """For the kind `any`: whether a mapping may contain only the names in `children`."""
    children: dict[str, KeySchema] = field(default_factory=dict)
    known_values: tuple[str, ...] = ()
    """The values that are built into Hermes. Others may be valid too."""
    lists_all_built_in_values: bool = False
    """Whether a value outside `known_values` needs a plugin or a newer Hermes."""
    alternative_validator: Callable[[Any], bool] | None = None
    other_values: tuple[Any, ...] = ()
    """Values that the installation or its manual shows, whatever `kind` and `choices` say."""
    other_types: tuple[type, ...] = ()
    is_only_documented: bool = False
    """Whether only the manual names the key, which it also does for some that have no effect."""

    @property
    def is_count(self) -> bool:
        """Whether the key is inferred from its default to be a non-negative count."""
        is_number = self.is_inferred and self.kind in ("integer", "number")
        return is_number and not str(self.default).startswith("-")

    def get_child(self, name: Any) -> KeySchema | None:
        """Return the schema of the child `name`, or None if this key accepts no such child."""
        child = self.children.get(name) or self.children.get(ANY_NAME)
        if child:
            return child
        is_list_index = self.kind == "list" and type(name) is int
        is_untyped = self.kind == "any" and not self.is_closed
        return _ANY_KEY if self.is_open or is_list_index or is_untyped else None

    def lookup_key(self, path: KeyPath) -> KeySchema | None:
        key: KeySchema | None = self
        for name in path:
            key = key and key.get_child(name)
        return key

    def lookup_exact_key(self, path: KeyPath) -> KeySchema | None:
        """Return the key at `path` if each of its names is listed, not matched by a wildcard."""
        key: KeySchema | None = self
        for name in path:
            key = key and key.children.get(name)
        return key

    def iter_paths(self, prefix: str = "") -> Iterator[str]:
        for name, child in self.children.items():
            if name != ANY_NAME:
                yield prefix + name
                yield from child.iter_paths(f"{prefix}{name}.")

    def suggest_path(self, path: KeyPath) -> KeyPath | None:
        """Return a known key that resembles the unknown `path`, as a hint."""
        return self.find_near_miss(path) or self._replace_unknown_name(path, find_close_matches)

    def find_near_miss(self, path: KeyPath) -> KeyPath | None:
        """Return the known key of which the unknown `path` is a misspelling."""
        return self._replace_unknown_name(path, find_near_misses)

    def find_in_other_sections(self, path: KeyPath) -> list[KeyPath]:
        """Return the keys elsewhere that have the unknown name in `path`, unless it is common."""
        unknown_names = path[self._count_known_names(path) :]
        matches = []
        for dotted in self.iter_paths():
            *section, name = dotted.split(".")
            candidate = (*section, *unknown_names)
            key = self.lookup_exact_key(candidate) if name == unknown_names[0] else None
            if key is None or key.children:
                continue
            # A top-level scalar is a legacy alias of a key in a section.
            if len(candidate) > 1 and _is_distinctive(section, unknown_names):
                matches.append(candidate)
        min_depth = min(map(len, matches), default=0)
        matches = [match for match in matches if len(match) == min_depth]
        return matches if len(matches) <= _MAX_SUGGESTIONS else []

    def _count_known_names(self, path: KeyPath) -> int:
        return sum(self.lookup_key(path[: index + 1]) is not None for index in range(len(path)))

    def _replace_unknown_name(
        self, path: KeyPath, find_names: Callable[[str, Iterable[str]], list[str]]
    ) -> KeyPath | None:
        index = self._count_known_names(path)
        parent = self.lookup_key(path[:index])
        if parent is None or index == len(path):
            return None
        for name in find_names(str(path[index]), parent.children):
            candidate = (*path[:index], name, *path[index + 1 :])
            if self.lookup_key(candidate):
                return candidate
        return None

    def is_unknown_value(self, value: Any) -> bool:
        """Return whether `value` is a name outside `known_values` and `other_values`."""
        if not self.known_values or not isinstance(value, str) or not value or "${" in value:
            return False
        return value.lower() not in (*self.known_values, *self.other_values, self.default)

    def is_possible_sentinel(self, value: Any) -> bool:
        """Return whether `value` is a mode name that may be valid, since `kind` is only inferred."""
        return self.is_inferred and not self.choices and str(value).lower() in _SENTINELS

    def describe_valid_values(self) -> str:
        """Return a noun phrase that describes the valid values, for error messages."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        description = _KIND_DESCRIPTIONS[self.kind]
        if self.minimum is None:
            return description
        if self.maximum is not None and self.maximum < UNBOUNDED:
            return f"{description} from {self.minimum:g} to {self.maximum:g}"
        return f"{description} of at least {self.minimum:g}"

    def accepts_value(self, value: Any) -> bool:
        """Return whether `value` is valid for this key. An empty value selects the default."""
        if self.kind == "any" or value in (None, ""):
            return True
        if self.alternative_validator and self.alternative_validator(value):
            return True
        if self._is_alternative_form(value):
            return True
        if self.kind in ("section", "list"):
            return isinstance(value, dict if self.kind == "section" else list)
        return (isinstance(value, str) and "${" in value) or self._accepts_scalar(value)

    def _is_alternative_form(self, value: Any) -> bool:
        is_listed = any(keypath.is_strictly_equal(value, other) for other in self.other_values)
        return is_listed or type(value) in self.other_types

    def _accepts_scalar(self, value: Any) -> bool:
        if self.kind == "zone":
            # Windows has no list of zones unless one is installed.
            return _is_time_zone(str(value).strip()) or not _is_time_zone("UTC")
        if self.choices == EFFORTS:
            return parse_effort(value) is not None
        if self.choices:
            return ("off" if value is False else str(value).lower()) in self.choices
        if self.kind == "text":
            return self.is_inferred or not isinstance(value, dict | list)
        if self.kind == "boolean":
            return type(value) is bool or (type(value) is int and value in (0, 1))
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return self._accepts_number(value)
        return False

    def _accepts_number(self, value: float) -> bool:
        if self.minimum is not None and value < self.minimum:
            return False
        if self.maximum is not None and value > self.maximum:
            return False
        return self.kind == "number" or self.is_inferred or value == int(value)

    def parse_value(self, path: KeyPath, text: str) -> Any:
        """Parse the command-line argument `text` as a value for the key at `path`.

        Raises `ProfmanError` (`value-invalid`) if `text` is not valid for that key.
        """
        key = self.lookup_key(path) or _ANY_KEY
        is_secret = secrets.is_secret_path(path)
        with suppress(ValueError, ProfmanError):
            literal = _convert_text(_ANY_KEY, text, is_secret)
            if literal != "" and key._is_alternative_form(literal):
                return literal
        has_unit = key.kind in ("integer", "number") and re.fullmatch(_NUMBER_WITH_UNIT, text)
        if has_unit and not re.search(_SIZE_KEY_PATTERN, str(path[-1])):
            message = (
                f"{keypath.format_key_path(path)} requires {key.describe_valid_values()}, with no unit, "
                f"not {text!r}."
            )
            fix = "Omit the unit suffix, and use the key's unit. Timeouts are in seconds."
            raise create_error(FindingCode.VALUE_INVALID, message, fix)
        try:
            value = _convert_text(key, text, is_secret)
            if key.accepts_value(value) and not (key.is_count and str(value)[0] == "-"):
                return value
        except ValueError:
            pass
        if key.is_possible_sentinel(text):
            return _convert_text(_ANY_KEY, text, is_secret)
        masked_text = secrets.mask_secrets(text, path)[:_MAX_DISPLAYED_CHARACTERS]
        expected = key.describe_valid_values() if key.kind != "any" else "valid YAML"
        raise create_error(
            FindingCode.VALUE_INVALID,
            f"{keypath.format_key_path(path)} requires {expected}, not {masked_text!r}.",
        )


_ANY_KEY = KeySchema("any", is_open=True)


def is_unlimited(turns: Any) -> bool:
    return str(turns).strip().lower() in ("none", "null", "unlimited", "infinite", "inf", "0", "-1")


def is_serialized_list(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("[")


def _is_time_zone(name: str) -> bool:
    try:
        return bool(zoneinfo.ZoneInfo(name))
    except KeyError, ValueError, OSError:
        return False


def _convert_text(key: KeySchema, text: str, is_secret: bool) -> Any:
    """Convert `text` to the type of `key`. Raises `ValueError` or `ProfmanError` on failure."""
    stripped = text.strip()
    if key.alternative_validator:
        value = _parse_mapping_or_integer(stripped)
        if key.alternative_validator(value):
            return value
    if key.choices:
        return _normalize_choice(key, stripped)
    if (
        key.kind in ("text", "zone")
        or (is_secret and key.kind == "any")
        or VARIABLE_REFERENCE.fullmatch(stripped)
    ):
        return text
    if key.kind == "boolean":
        if stripped.lower() not in {*_BOOLEAN_BY_TEXT, "0", "1"}:
            raise ValueError(stripped)
        return _BOOLEAN_BY_TEXT.get(stripped.lower(), stripped == "1")
    if key.kind in ("integer", "number"):
        is_integer = key.kind == "integer" or stripped.lstrip("+-").isdecimal()
        return parse_integer(stripped) if is_integer else float(stripped)
    if key.kind == "list" and not stripped.startswith(("[", "{", "- ")):
        return [item.strip() for item in stripped.split(",") if item.strip()]
    is_structured = key.kind != "any" or stripped.startswith(("[", "{"))
    if is_structured or re.fullmatch(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?", stripped):
        return yamltree.load_yaml(stripped, "The value", "argument")
    return text


def _normalize_choice(key: KeySchema, text: str) -> str:
    """Return the effort level that `text` denotes if `key` is an effort, or else `text.lower()`."""
    if key.choices == EFFORTS and (effort := parse_effort(text)):
        return effort
    return text.lower()


def _parse_mapping_or_integer(text: str) -> Any:
    """Return `text` parsed as YAML if it is a flow mapping or an integer, or else unchanged."""
    if re.match(r"\{|-?\d+$", text):
        return yamltree.load_yaml(text, "The value", "argument")
    return text


def _is_distinctive(section: list[str], names: KeyPath) -> bool:
    """Return whether `names` is unlikely to match a key of `section` by coincidence."""
    return len(names) > 1 or (len(section) == 1 and "_" in str(names[0]))
