"""The history of saved changes: one directory for each record, under `.profman/history`."""

import json
import os
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats.tomlfile import require_known_format
from profman.hermes.layout import CONFIG, DOTENV, SOUL
from profman.store import files
from profman.store.plan import Change, LinkStep, MoveStep, Plan, Step, WriteStep
from profman.store.root import Root

FORMAT = 2
MAX_RECORDS = 200
SUMMARY_FILE = "summary.json"
STEPS_FILE = DOTENV
"""Steps contain old API keys. Hermes's exports and users' backups exclude a file of this name."""


@dataclass
class Record:
    """One saved change, undo or redo."""

    number: int
    time: str
    summary: str
    profiles: list[str]
    models: list[str]
    undoes: int = 0
    redoes: int = 0
    undone: bool = False
    changes: list[Change] = field(default_factory=list)
    """Populated only if the details of the record are requested."""
    identities: dict[str, str] = field(default_factory=dict, repr=False)
    """The identity of the profile that had each name when the record was saved."""


def get_record_directory(root: Root, number: int) -> Path:
    return root.private_directory / "history" / f"{number:06}"


def list_record_numbers(root: Root) -> list[int]:
    parent = get_record_directory(root, 0).parent
    names = os.listdir(parent) if parent.is_dir() else []
    return sorted(int(name) for name in names if name.isdigit())


def read_records(root: Root) -> list[Record]:
    """Return the records of `root`, oldest first, without their `changes`."""
    records_by_number: dict[int, Record] = {}
    for number in list_record_numbers(root):
        record = _parse_record(number, load_json(get_record_directory(root, number) / SUMMARY_FILE))
        records_by_number[number] = record
        if target := records_by_number.get(record.undoes or record.redoes):
            target.undone = bool(record.undoes)
    return list(records_by_number.values())


def create_record(plan: Plan, identities: dict[str, str]) -> Record:
    """Return an unnumbered record of `plan`, with the current time."""
    now = time.strftime("%Y-%m-%dT%H:%M:%S%z")
    return Record(
        number=0,
        time=now,
        summary=plan.summary,
        profiles=plan.profiles,
        models=plan.models,
        undoes=plan.undoes,
        redoes=plan.redoes,
        identities=identities,
    )


def write_summary(record_directory: Path, record: Record) -> None:
    stored = {
        "format": FORMAT,
        "time": record.time,
        "summary": record.summary,
        "profiles": record.profiles,
        "models": record.models,
        "undoes": record.undoes,
        "redoes": record.redoes,
        "identities": record.identities,
    }
    files.write_bytes(record_directory / SUMMARY_FILE, json.dumps(stored).encode())


def write_steps(
    root: Root, record_directory: Path, steps: list[Step], changes: list[Change]
) -> None:
    body = {
        "steps": [_serialize_step(root, step) for step in steps],
        "changes": [_serialize_change(change) for change in changes],
    }
    serialized = json.dumps(body, default=str, skipkeys=True).encode()
    compressed = zlib.compress(serialized, zlib.Z_BEST_SPEED)
    files.write_bytes(
        record_directory / STEPS_FILE, b"PROFMAN_STEPS=" + b64encode(compressed) + b"\n"
    )


def read_steps(root: Root, record_directory: Path) -> tuple[list[Step], list[Change]]:
    """Return the steps and changes of a record. Raise `ProfmanError` if it is corrupt or too new."""
    load_json(record_directory / SUMMARY_FILE)  # raises if the format is too new
    try:
        compressed = b64decode((record_directory / STEPS_FILE).read_bytes().partition(b"=")[2])
        body = json.loads(zlib.decompress(compressed))
    except ValueError, zlib.error, FileNotFoundError:
        raise _create_corruption_error(record_directory / STEPS_FILE) from None
    steps = [_parse_step(root, stored) for stored in body["steps"]]
    changes = [parse_change(stored) for stored in body["changes"]]
    return steps, changes


def prune_records(root: Root) -> None:
    """Delete all records except the newest `MAX_RECORDS`."""
    for number in list_record_numbers(root)[:-MAX_RECORDS]:
        # Rename first, so that a killed process cannot leave a partial record.
        expired_directory = root.private_directory / "expired"
        files.remove_tree(expired_directory)
        os.rename(get_record_directory(root, number), expired_directory)
        files.remove_tree(expired_directory)


def purge_profiles(root: Root, identities: Collection[str]) -> None:
    """Erase the file contents, including API keys, of the profiles with `identities` from history."""
    for record in read_records(root):
        names = {name for name, identity in record.identities.items() if identity in identities}
        if not names:
            continue
        record_directory = get_record_directory(root, record.number)
        steps, changes = read_steps(root, record_directory)
        remaining_steps = [step for step in steps if step.profile not in identities]
        has_move = any(isinstance(step, MoveStep) for step in steps)
        if names == record.identities.keys() or (
            has_move and all(map(is_incidental_step, remaining_steps))
        ):
            remaining_steps = []
        remaining_changes = [change for change in changes if change.profile not in names]
        write_steps(root, record_directory, remaining_steps, remaining_changes)


def is_incidental_step(step: Step) -> bool:
    """Return whether `step` only accompanies a directory move, as an alias or link edit does."""
    if isinstance(step, MoveStep):
        return False
    return isinstance(step, LinkStep) or step.path.name not in (CONFIG, DOTENV, SOUL)


def load_json(path: Path) -> dict[str, Any]:
    """Return the JSON at `path` without `format`. Raise `ProfmanError` if corrupt or too new."""
    try:
        data: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError, FileNotFoundError:
        raise _create_corruption_error(path) from None
    require_known_format(data, str(path), FORMAT)
    del data["format"]
    return data


def _create_corruption_error(path: Path) -> ProfmanError:
    return create_error(
        FindingCode.FILE_UNPARSABLE,
        f"The history record {path} is corrupt.",
        f"Remove {path.parent}.",
    )


def _parse_record(number: int, stored: dict[str, Any]) -> Record:
    return Record(
        number=number,
        time=stored["time"],
        summary=stored["summary"],
        profiles=stored["profiles"],
        models=stored["models"],
        undoes=stored.get("undoes", 0),
        redoes=stored.get("redoes", 0),
        identities=stored.get("identities", {}),
    )


def _serialize_change(change: Change) -> dict[str, Any]:
    return {
        "profile": change.profile,
        "key": change.key,
        "old": change.old,
        "new": change.new,
        "variable": change.variable,
    }


def parse_change(stored: dict[str, Any]) -> Change:
    """Return the change that `stored`, from a history record of format 1 or 2, represents."""
    return Change(
        profile=stored["profile"],
        key=stored["key"],
        old=stored["old"],
        new=stored["new"],
        variable=stored.get("variable", ""),
    )


def _serialize_step(root: Root, step: Step) -> dict[str, Any]:
    if isinstance(step, MoveStep):
        return {
            "kind": "move",
            "source": _serialize_path(root, step.source),
            "path": _serialize_path(root, step.path),
            "profile": step.profile,
        }
    if isinstance(step, LinkStep):
        return {
            "kind": "link",
            "path": _serialize_path(root, step.path),
            "before": step.before,
            "after": step.after,
            "profile": step.profile,
        }
    return {
        "kind": "write",
        "path": _serialize_path(root, step.path),
        "before": _serialize_content(step.before),
        "after": _serialize_content(step.after),
        "mode_before": step.mode_before,
        "mode_after": step.mode_after,
        "profile": step.profile,
    }


def _parse_step(root: Root, stored: dict[str, Any]) -> Step:
    path = root.path / stored["path"]
    identity = stored.get("profile", "")
    if stored["kind"] == "move":
        return MoveStep(source=root.path / stored["source"], path=path, profile=identity)
    if stored["kind"] == "link":
        return LinkStep(path=path, before=stored["before"], after=stored["after"], profile=identity)
    if stored["kind"] != "write":
        raise ValueError(f"Unknown kind of history step: {stored['kind']!r}.")
    return WriteStep(
        path=path,
        before=_parse_content(stored["before"]),
        after=_parse_content(stored["after"]),
        mode_before=stored.get("mode_before"),
        mode_after=stored.get("mode_after"),
        profile=identity,
    )


def _serialize_path(root: Root, path: Path) -> str:
    """Return `path` relative to `root` if it is inside, so that the root can be moved."""
    if path.is_relative_to(root.path):
        return path.relative_to(root.path).as_posix()
    return path.as_posix()


def _serialize_content(content: bytes | None) -> str | None:
    if content is None:
        return None
    return content.decode("latin-1")


def _parse_content(text: str | None) -> bytes | None:
    if text is None:
        return None
    return text.encode("latin-1")
