"""Cache the config shapes that passed a trace on a Hermes build. Only digests are stored."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from platformdirs import user_cache_path

from profman.store import files

_FORMAT = 1
"""Increase this when a trace compares more fields, to invalidate the cached passes."""
_MAX_ENTRIES = 1000


class TraceCache:
    """The passed shapes of one Hermes `build`. I/O errors are ignored, and cause a cache miss."""

    def __init__(self, build: str) -> None:
        self._build = build
        self._path = user_cache_path("profman", appauthor=False) / "rehearsals.json"

    def get_warning_count(self, shape: str) -> int | None:
        """Return the number of warnings with which `shape` passed, or None if it has not."""
        warning_count = self._read_entries().get(self._get_key(shape))
        return warning_count if type(warning_count) is int else None

    def add_pass(self, shape: str, warning_count: int) -> None:
        self._write_entries(self._read_entries() | {self._get_key(shape): warning_count})

    def remove_pass(self, shape: str) -> None:
        entries = self._read_entries()
        if entries.pop(self._get_key(shape), None) is not None:
            self._write_entries(entries)

    def _get_key(self, shape: str) -> str:
        return hashlib.sha256(f"{_FORMAT} {self._build} {shape}".encode()).hexdigest()[:32]

    def _read_entries(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            entries = json.loads(self._path.read_bytes())
            if isinstance(entries, dict):
                return entries
        return {}

    def _write_entries(self, entries: dict[str, Any]) -> None:
        newest = dict(list(entries.items())[-_MAX_ENTRIES:])
        with suppress(OSError):
            files.write_bytes(self._path, json.dumps(newest).encode())
