"""Migrate a history and a trash from format 1. An interrupted migration can be repeated."""

import os
import shutil
import zlib
from base64 import b64decode
from dataclasses import replace
from pathlib import Path
from typing import Any

from profman.hermes.layout import DEFAULT, STATE
from profman.store import files, history, identity, trash
from profman.store.plan import Change, MoveStep, Step, WriteStep
from profman.store.root import Root

_LEGACY_STEPS_FILE = "steps.json"


def migrate_trash(root: Root) -> None:
    for source in sorted(_get_legacy_trash(root).glob("*")):
        files.make_private_directory(root.trash.parent)
        files.make_directory(root.trash)
        destination = root.trash / source.name
        if not os.path.lexists(destination):
            try:
                os.rename(source, destination)
            except OSError:
                _copy_across_filesystems(root, source, destination)
    files.remove_tree(_get_legacy_trash(root))


def migrate_journal(root: Root) -> None:
    if (root.pending_directory / _LEGACY_STEPS_FILE).exists():
        steps, changes = _read_any_format(root, root.pending_directory)
        history.write_steps(root, root.pending_directory, steps, changes)
        (root.pending_directory / _LEGACY_STEPS_FILE).unlink()


def migrate_records(root: Root) -> None:
    """Convert the records of format 1, deriving profile identities by replaying moves backwards."""
    if not any(root.private_directory.glob(f"history/*/{_LEGACY_STEPS_FILE}")):
        return
    records = history.read_records(root)
    bodies = {
        record.number: _read_any_format(root, history.get_record_directory(root, record.number))
        for record in records
    }
    created = {
        step.path
        for record in records
        for step in bodies[record.number][0]
        if isinstance(step, MoveStep) and step.source.parent == root.trash and not record.undoes
    }
    tracker = _IdentityTracker(root, created)
    converted = []
    for record in reversed(records):
        record_directory = history.get_record_directory(root, record.number)
        steps, changes = bodies[record.number]
        record.identities = tracker.resolve_identities(record, steps)
        steps = [tracker.rewind_step(step, record) for step in reversed(steps)]
        steps.reverse()
        if (record_directory / _LEGACY_STEPS_FILE).exists():
            converted.append((record_directory, record, steps, changes))
    for record_directory, record, steps, changes in converted:
        history.write_steps(root, record_directory, steps, changes)
        history.write_summary(record_directory, record)
        (record_directory / _LEGACY_STEPS_FILE).unlink()
        files.copy_owner(record_directory, root.private_directory)
    files.copy_owner(history.get_record_directory(root, 0).parent, root.private_directory)
    history.purge_profiles(root, tracker.purged_identities)


class _IdentityTracker:
    """The identity of the profile in each directory, while the history is replayed backwards."""

    def __init__(self, root: Root, created: set[Path]) -> None:
        self.root = root
        self.purged_identities: set[str] = set()
        self._identity_by_directory: dict[Path, str] = {root.path: DEFAULT}
        self._created = created
        self._unvisited = {
            *map(root.get_profile_directory, root.list_profile_names()),
            *trash.list_directories(root),
        }

    def resolve_identities(self, record: history.Record, steps: list[Step]) -> dict[str, str]:
        """Return the identity of each profile of `record`, by name."""
        if record.identities:
            return record.identities
        directories = {}
        for step in steps:
            if isinstance(step, MoveStep):
                directories[trash.parse_profile_name(step.source)] = step.path
                directories[trash.parse_profile_name(step.path)] = step.path
        return {
            name: self._resolve_identity(
                directories.get(name, self.root.get_profile_directory(name)), record
            )
            for name in record.profiles
        }

    def rewind_step(self, step: Step, record: history.Record) -> Step:
        """Move the tracked state to before `step`, and return `step` with its profile identity."""
        if isinstance(step, MoveStep):
            moved_identity = step.profile or self._resolve_identity(step.path, record)
            self._identity_by_directory[step.source] = moved_identity
            self._identity_by_directory.pop(step.path, None)
            self._unvisited -= {step.source, step.path}
            return replace(step, profile=moved_identity)
        directory = self.root.find_containing_directory(step.path)
        if directory is None:
            return step
        return replace(step, profile=self._resolve_identity(directory, record))

    def _resolve_identity(self, directory: Path, record: history.Record) -> str:
        if directory not in self._identity_by_directory:
            # A profile that profman created has a profman.toml, so one without it is a replacement.
            is_replaced = directory in self._created and not (directory / STATE).exists()
            if directory in self._unvisited and not is_replaced:
                self._identity_by_directory[directory] = identity.assign_identity(
                    self.root, directory
                )
            else:
                self._identity_by_directory[directory] = (
                    f"gone-{record.number}-{trash.parse_profile_name(directory)}"
                )
                if directory.parent == self.root.trash:
                    self.purged_identities.add(self._identity_by_directory[directory])
            self._unvisited.discard(directory)
        return self._identity_by_directory[directory]


def _get_legacy_trash(root: Root) -> Path:
    return root.private_directory / "trash"


def _copy_across_filesystems(root: Root, source: Path, destination: Path) -> None:
    files.remove_tree(root.staging_directory)
    copy = shutil.copytree(source, root.staging_directory / destination.name, symlinks=True)
    files.copy_owner_recursively(copy, root.profiles)
    os.rename(copy, destination)


def _read_any_format(root: Root, record_directory: Path) -> tuple[list[Step], list[Change]]:
    if not (record_directory / _LEGACY_STEPS_FILE).exists():
        return history.read_steps(root, record_directory)
    body = history.load_json(record_directory / _LEGACY_STEPS_FILE)
    steps = [_parse_legacy_step(root, stored) for stored in body["steps"]]
    changes = [history.parse_change(stored) for stored in body["changes"]]
    return steps, changes


def _parse_legacy_step(root: Root, stored: dict[str, Any]) -> Step:
    def parse_path(name: str) -> Path:
        path: Path = root.path / stored[name]
        return root.trash / path.name if path.parent == _get_legacy_trash(root) else path

    def parse_content(name: str) -> bytes | None:
        return None if stored[name] is None else zlib.decompress(b64decode(stored[name]))

    if "source" in stored:
        return MoveStep(parse_path("source"), parse_path("path"))
    return WriteStep(
        path=parse_path("path"),
        before=parse_content("before"),
        after=parse_content("after"),
        mode_before=stored["mode_before"],
        mode_after=stored["mode_after"],
    )
