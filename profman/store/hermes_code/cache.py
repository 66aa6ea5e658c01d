"""Cache the tables parsed from source files until one of those files changes."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import hashlib

lazy from platformdirs import user_cache_path

from profman.store import files

_FORMAT = 5
"""Increment this when a reader changes what it returns."""

Tables = dict[str, dict[str, Any]]
Reader = Callable[[], tuple[Tables, Iterable[Path]]]


def get_tables(read: Reader, *directories: Path) -> Tables:
    """Return the cached tables for `directories`, or call `read`.

    `read` returns the tables, and the paths whose modification invalidates them.
    """
    name = hashlib.sha256(b"\0".join(map(bytes, directories))).hexdigest()[:16]
    cache_file = user_cache_path("profman", appauthor=False) / f"hermes-{name}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        cached = json.loads(cache_file.read_bytes())
        if cached["format"] == _FORMAT and cached["sources"] == stat_paths(cached["sources"]):
            return dict(cached["tables"])
    tables, sources = read()
    text = json.dumps({"format": _FORMAT, "sources": stat_paths(sources), "tables": tables})
    with suppress(OSError):  # a cache that cannot be written only costs time
        files.write_bytes(cache_file, text.encode())
    return dict(json.loads(text)["tables"])


def stat_paths(paths: Iterable[str | Path]) -> dict[str, list[int]]:
    """Return the size and modification time of each path. The list is empty for a missing one."""
    result: dict[str, list[int]] = {}
    for path in map(str, paths):
        try:
            status = os.stat(path)
        except OSError:
            result[path] = []
        else:
            result[path] = [status.st_size, status.st_mtime_ns]
    return result
