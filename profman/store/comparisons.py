"""Store comparison results, in one file per run, named by suite and timestamp."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from profman.store import files
from profman.store.root import Root
from profman.store.save import hold_root_lock

_FORMAT = 1
_TEMPORARY_MODELS_FILE = "comparisons/derived-models.txt"


def read_latest_results(root: Root, suite: str) -> dict[str, dict[str, Any]]:
    """Return the latest result of each candidate on `suite`, with its `time`, by candidate key."""
    results: dict[str, dict[str, Any]] = {}
    for path in sorted((root.private_directory / "comparisons").glob(f"{suite}-*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            run = json.loads(path.read_bytes())
            if run["format"] == _FORMAT:
                results |= {
                    candidate["key"]: candidate | {"time": run["time"]}
                    for candidate in run["candidates"]
                }
    return results


def save_results(root: Root, suite: str, candidates: list[dict[str, Any]]) -> None:
    """Store the results of `candidates` as a new run of `suite`."""
    now = datetime.now(UTC)
    run = {"format": _FORMAT, "time": now.isoformat(timespec="seconds"), "candidates": candidates}
    path = root.private_directory / "comparisons" / f"{suite}-{now:%Y%m%dT%H%M%S%f}.json"
    with hold_root_lock(root):
        files.write_bytes(path, json.dumps(run, indent=1).encode())


def record_temporary_model(root: Root, model: str) -> None:
    """Record the temporary derived `model`, so that `models prune` finds it after a killed run."""
    with hold_root_lock(root):
        models = {*list_temporary_models(root), model}
        files.write_bytes(
            root.private_directory / _TEMPORARY_MODELS_FILE, "\n".join(models).encode()
        )


def list_temporary_models(root: Root) -> list[str]:
    """Return the names of the temporary derived models that comparisons have created."""
    content = files.read_bytes(root.private_directory / _TEMPORARY_MODELS_FILE) or b""
    return content.decode(errors="replace").split()
