"""Read the record of the llama-server that Hermes 1.0 manages."""

import json
from pathlib import Path

lazy import psutil

from profman.formats import urls
from profman.hermes.llamacpp import STATE_FILE, ManagedServer


def read_managed_server(root: Path) -> ManagedServer | None:
    """Return the record under `root`, or None if it is absent or invalid."""
    try:
        record = json.loads((root / STATE_FILE).read_bytes())
        url = record["base_url"].rstrip("/")
        api_key = str(record.get("api_key") or "")
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return None
    if not urls.parse_origin(url):
        return None
    return ManagedServer(url, api_key, _is_running(record.get("pid"), record.get("executable")))


def _is_running(pid: object, executable: object) -> bool:
    """Return whether process `pid` runs `executable`. The id alone may have been reused."""
    if type(pid) is not int or pid <= 0:
        return False
    try:
        actual = Path(psutil.Process(pid).exe())
    except psutil.Error, OverflowError:
        return False
    if executable:
        return actual == Path(str(executable))
    return actual.stem.lower() == "llama-server"
