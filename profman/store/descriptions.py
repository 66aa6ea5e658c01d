"""Read and write a profile's description, display name and previous names in `profile.yaml`."""

from pathlib import Path
from typing import Any

from profman.findings import ProfmanError
from profman.formats import yamledit, yamltree
from profman.formats.text import decode_utf8
from profman.hermes.layout import DESCRIPTION
from profman.store import files
from profman.store.plan import WriteStep


def read_description(directory: Path, *, include_generated: bool = False) -> str:
    """Return the description of the profile in `directory`.

    One that Hermes generated is returned only with `include_generated`.
    """
    path = directory / DESCRIPTION
    data = _parse_mapping(files.read_bytes(path), path)
    if data.get("description_auto") and not include_generated:
        return ""
    return str(data.get("description") or "").strip()


def read_display_name(directory: Path) -> str:
    """Return the display name of the profile in `directory`, or "" if it has none."""
    path = directory / DESCRIPTION
    try:
        content = files.read_bytes(path)
        data = _parse_mapping(content, path) if content else {}
    except ProfmanError:
        return ""  # Hermes reads no name from a file that does not parse
    return str(data.get("display_name") or "").strip()


def rewrite_description(content: bytes | None, description: str, path: Path) -> bytes:
    """Return `content`, read from `path`, with `description` set as a user-defined description."""
    desired = _parse_mapping(content, path)
    desired |= {"description": description, "description_auto": False}
    text = decode_utf8(content or b"", str(path))
    return yamledit.rewrite_yaml(text, desired, str(path)).encode()


def record_previous_name(directory: Path, name: str) -> list[WriteStep]:
    """Return the step that appends `name` to `previous_names`, which group chats use for lookup."""
    path = directory / DESCRIPTION
    try:
        content = files.read_bytes(path)
        data = _parse_mapping(content, path)
        names = data.get("previous_names")
        if not isinstance(names, list):
            names = []
        if name in names:
            return []
        data["previous_names"] = [*names, name]
        text = yamledit.rewrite_yaml(decode_utf8(content or b"", str(path)), data, str(path))
    except ProfmanError:
        return []  # Hermes reads no name from a file that does not parse
    return [WriteStep(path, content, text.encode())]


def _parse_mapping(content: bytes | None, path: Path) -> dict[str, Any]:
    data = yamltree.load_yaml(decode_utf8(content or b"", str(path)), str(path))
    return data if isinstance(data, dict) else {}
