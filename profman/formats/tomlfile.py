"""Parse TOML with tomllib, which is fast, and write it with tomlkit, which preserves comments."""

from collections.abc import Iterator, Mapping, MutableMapping
from datetime import date
from typing import Any
lazy import tomllib

lazy import tomlkit
lazy from tomlkit.items import Item

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.formats.text import normalize_file_text

FORMAT = 1
"""The format version of preset and fleet files."""


def load_toml(text: str, label: str, max_format: int = FORMAT) -> dict[str, Any]:
    """Parse `text`. Raise `ProfmanError` if it is invalid or its `format` exceeds `max_format`."""
    try:
        data = tomllib.loads(normalize_file_text(text))
    except (ValueError, RecursionError) as cause:
        message = f"{label} is not valid TOML: {cause}."
        fix = 'Correct the file in an editor. Strings require straight quotes: name = "value".'
        if "Unescaped" in str(cause):
            fix = "Use single quotes for a string that contains a backslash."
        raise create_error(FindingCode.FILE_UNPARSABLE, message, fix) from None
    require_known_format(data, label, max_format)
    return data


def require_known_format(data: Mapping[str, Any], label: str, max_format: int) -> None:
    """Raise `ProfmanError`, naming the file as `label`, if `data["format"]` exceeds `max_format`."""
    version = data.get("format", 1)
    if type(version) is int and version > max_format:
        message = f"{label} has format {version}, but this version of profman supports format {max_format}."
        raise create_error(FindingCode.FORMAT_TOO_NEW, message, "Upgrade profman.")


def is_serializable(value: Any) -> bool:
    """Return whether TOML can represent `value`."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_serializable(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(is_serializable, value))
    return isinstance(value, str | int | float | date)


def rewrite_toml(text: str, desired: Mapping[str, Any]) -> str:
    """Return TOML for `desired` that preserves the comments of `text`."""
    if "#" not in text:
        return dump_toml(desired)
    document = tomlkit.parse(normalize_file_text(text))
    _update_table(document, desired)
    return tomlkit.dumps(document)


def dump_toml(data: Mapping[str, Any]) -> str:
    """Return `data` as TOML, table by table: tomlkit's cost per key grows with document size."""
    return "\n".join(_format_tables(data, ()))


def _format_tables(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    """Yield the text of `table`, whose key is `path`, and then that of each nested table."""
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    lines = []
    if path and (values or not table):
        lines.append(f"[{tomlkit.key(path).as_string()}]")
    for key, value in values.items():
        lines.append(f"{tomlkit.key(key).as_string()} = {_create_item(value).as_string()}")
    if lines:
        yield "\n".join(lines) + "\n"
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _format_tables(value, (*path, key))


def _create_item(value: Any) -> Item:
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_create_item, value))
        return array
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _create_item(inner) for key, inner in value.items()})
        return table
    if isinstance(value, str):
        is_multiline = "\n" in value and "\r" not in value and value[0] != "\n"
        return tomlkit.string(value, multiline=is_multiline)
    item: Item = tomlkit.item(value)
    return item


def _update_table(table: MutableMapping[str, Any], desired: Mapping[str, Any]) -> None:
    removed_keys = [key for key in table if key not in desired]
    for key in removed_keys:
        del table[key]
    for key, value in desired.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update_table(table[key], value)
        elif key not in table or table[key] != value:
            table[key] = value
