"""Cache the fleet that was last applied to each profile. The cache is used only for warnings."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from profman.store import files
from profman.store.root import Root
from profman.store.save import hold_root_lock

_FORMAT = 1
_FILE_NAME = "fleets.json"

AppliedFleets = dict[str, tuple[str, dict[str, Any]]]
"""By profile name: the path of the fleet file and, if that was a pipe, the profile's table."""


def read_applied_fleets(root: Root, names: Iterable[str]) -> AppliedFleets:
    """Return the last applied fleet of each profile in `names` that has one."""
    applied = _read_cache(root)
    return {name: applied[name] for name in names if name in applied}


def record_applied_fleet(root: Root, path: Path, tables: Mapping[str, dict[str, Any]]) -> None:
    """Record that the fleet file `path` manages the profiles in `tables`, and no others."""
    file = str(path.absolute())
    is_piped = not path.is_file() or path.parent == Path("/dev")
    with suppress(OSError), hold_root_lock(root):
        profiles = {name: entry for name, entry in _read_cache(root).items() if entry[0] != file}
        for name, table in tables.items():
            profiles[name] = (file, table if is_piped else {})
        text = json.dumps({"format": _FORMAT, "profiles": profiles}, default=str)
        files.write_bytes(root.private_directory / _FILE_NAME, text.encode())


def _read_cache(root: Root) -> AppliedFleets:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads((root.private_directory / _FILE_NAME).read_bytes())
        if stored["format"] == _FORMAT:
            return {name: (file, table) for name, (file, table) in stored["profiles"].items()}
    return {}
