"""Paths into nested data, such as `providers.custom.models."llama3.1:8b".timeout_seconds`."""

import json
import marshal
import re
from collections.abc import Iterable, Iterator
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, create_error

MISSING: Any = sentinel("MISSING")

_CONTAINERS = (dict, list)
_MARSHAL_VERSION = 2
"""The last version whose output does not depend on reference counts or string interning."""
_BARE_PART = re.compile(r"[^.\[\"'\s]+")
_PART = re.compile(
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|\[(\d+)\]|([^.\["']+))(?:\.(?!$)|(?=\[)|$)"""
)


def parse_key_path(text: str) -> KeyPath:
    """Parse a dotted key such as `a."b.c"[0]`. Raise `ProfmanError` if `text` is invalid."""
    parts: list[str | int] = []
    position = 0
    while position < len(text) or not parts:
        match = _PART.match(text, position)
        if not match:
            message = f"{text!r} is not a valid key path."
            fix = (
                'Join the parts with dots, and quote one that contains a dot: models."llama3.1:8b"'
            )
            raise create_error(FindingCode.KEY_INVALID, message, fix)
        double_quoted, single_quoted, index, bare = match.groups()
        if double_quoted is not None:
            parts.append(re.sub(r"\\(.)", r"\1", double_quoted))
        elif index:
            parts.append(int(index))
        else:
            parts.append(bare or single_quoted)
        position = match.end()
    return tuple(parts)


def format_key_path(path: KeyPath) -> str:
    """Return `path` as a dotted key, quoting the parts that need it."""
    text = ""
    for part in path:
        if type(part) is int:
            text += f"[{part}]"
        elif _BARE_PART.fullmatch(str(part)):
            text += f".{part}"
        else:
            text += "." + json.dumps(str(part), ensure_ascii=False)
    return text.removeprefix(".")


def get_value(data: Any, path: KeyPath, default: Any = None) -> Any:
    """Return the value at `path` in `data`, or `default` if there is none."""
    for part in path:
        if isinstance(data, dict):
            if part not in data:
                return default
        elif not (isinstance(data, list) and type(part) is int and part < len(data)):
            return default
        data = data[part]
    return data


def set_value(data: Any, path: KeyPath, value: Any) -> None:
    """Set `path` in `data` to `value`, creating missing parent sections.

    Raise `ProfmanError` if a parent is a scalar, or a list that `path` cannot index.
    """
    for depth, part in enumerate(path):
        if isinstance(data, list) and type(part) is int and part <= len(data):
            if part == len(data):
                data.append(None)
        elif not isinstance(data, dict):
            parent_key = format_key_path(path[:depth])
            parent_description = (
                f"a list of length {len(data)}" if isinstance(data, list) else "a scalar"
            )
            message = f"{format_key_path(path)} cannot be set, because {parent_key} is {parent_description}."
            raise create_error(
                FindingCode.WRONG_TYPE, message, f"Correct or unset {parent_key} first."
            )
        if depth == len(path) - 1:
            data[part] = value
            return
        if get_value(data, (part,)) in (None, ""):
            data[part] = [] if path[depth + 1] == 0 else {}
        data = data[part]


def remove_value(data: Any, path: KeyPath) -> None:
    """Remove `path` from `data`, and the parent sections that become empty."""
    if get_value(data, path, MISSING) is MISSING:
        return
    parent = get_value(data, path[:-1])
    del parent[path[-1]]
    if parent == {} and len(path) > 1 and type(path[-2]) is not int:
        remove_value(data, path[:-1])


def copy_data(data: Any) -> Any:
    """Return a deep copy of `data` that shares no container, even where YAML aliases did."""
    if isinstance(data, dict):
        return {k: copy_data(v) if isinstance(v, _CONTAINERS) else v for k, v in data.items()}
    return [copy_data(item) for item in data] if isinstance(data, list) else data


def serialize_data(data: Any) -> bytes | None:
    """Return bytes that identify the values, types and key order of `data`, for `marshal.loads`.

    Return None if `data` contains a type that `marshal` does not support, such as a date.
    """
    try:
        return marshal.dumps(data, _MARSHAL_VERSION)
    except ValueError:
        return None


def is_strictly_equal(left: Any, right: Any) -> bool:
    """Return whether `left` and `right` are equal in value and type: 1, 1.0 and True all differ."""
    if left is right:
        return True
    if type(left) is not type(right) or left != right:
        return False
    if not isinstance(left, _CONTAINERS):
        return True
    serialized = serialize_data(left)
    if serialized and serialized == serialize_data(right):
        return True
    keys = left if isinstance(left, dict) else range(len(left))
    return all(is_strictly_equal(left[key], right[key]) for key in keys)


def list_leaves(
    data: Any, path: KeyPath = (), *, lists: bool = True
) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the path and value of each leaf of `data`. If `lists` is false, a list is a leaf."""
    if isinstance(data, dict) and (data or not path):
        items: Iterable[tuple[Any, Any]] = data.items()
    elif lists and isinstance(data, list) and data:
        items = enumerate(data)
    else:
        yield path, data
        return
    for key, value in items:
        if isinstance(value, _CONTAINERS):
            yield from list_leaves(value, (*path, key), lists=lists)
        else:
            yield (*path, key), value


def list_differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Yield the path, old value and new value of each difference. An absent value is `MISSING`."""
    if is_strictly_equal(old, new):
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        if any(isinstance(item, dict) for item in old):
            old = dict(enumerate(old))
            new = dict(enumerate(new))
    elif isinstance(new, dict) and new and old in (MISSING, None):
        old = {}
    elif isinstance(old, dict) and old and new is MISSING:
        new = {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from list_differences(old.get(key, MISSING), new.get(key, MISSING), (*path, key))
    else:
        yield path, old, new
