"""Read and write the probe cache file, which is safe to delete."""

import json
from contextlib import suppress
from typing import Any

from profman.store import files
from profman.store.root import Root

_FORMAT = 1
_FILE_NAME = "proofs.json"


def read_probe_cache(root: Root) -> dict[str, Any]:
    """Return the cached probe results of `root`. A missing or invalid file has none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((root.private_directory / _FILE_NAME).read_bytes())
        return dict(stored["proofs"]) if stored["format"] == _FORMAT else {}
    return {}


def write_probe_cache(root: Root, entries: dict[str, Any]) -> None:
    """Store `entries` if they changed and `.profman` exists. An `OSError` is ignored."""
    if not root.private_directory.is_dir() or entries == read_probe_cache(root):
        return
    with suppress(OSError):
        text = json.dumps({"format": _FORMAT, "proofs": entries})
        files.write_bytes(root.private_directory / _FILE_NAME, text.encode())
