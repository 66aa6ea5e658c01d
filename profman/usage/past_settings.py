"""Reconstruct the settings that a profile had at an earlier time, from profman's history."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from profman.findings import ProfmanError
from profman.hermes.layout import CONFIG
from profman.profile import FILES, Profile
from profman.store import history, identity
from profman.store.history import Record
from profman.store.plan import WriteStep
from profman.store.root import Root

_MAX_SAVE_SECONDS = 5


def get_record_time(record: Record) -> float:
    return datetime.fromisoformat(record.time).timestamp()


def select_records(
    root: Root, profile: Profile, records: list[Record], start_time: float
) -> list[Record]:
    """Return those of `records` that changed `profile` since `start_time`, oldest first."""
    profile_identity = identity.read_identity(root, profile.path)
    selected = [
        record
        for record in records
        if profile_identity in record.identities.values() and get_record_time(record) >= start_time
    ]
    return sorted(selected, key=get_record_time)


def revert_records(root: Root, profile: Profile, records: list[Record]) -> Profile:
    """Return `profile` as it was before `records`, which are its latest ones. Nothing is written."""
    profile_identity = identity.read_identity(root, profile.path)
    contents = dict(profile.contents)
    for record in reversed(records):
        with suppress(ProfmanError):  # `undo` reports a corrupt record
            steps, _ = history.read_steps(root, history.get_record_directory(root, record.number))
            for step in steps:
                is_own_file = step.profile == profile_identity and step.path.name in FILES
                if isinstance(step, WriteStep) and is_own_file:
                    contents[step.path.name] = step.before
    return replace(profile, contents=contents)


def is_edited_by_hand(profile: Profile, records: list[Record], start_time: float) -> bool:
    """Return whether the config was written after `start_time`, and after all of `records`."""
    path = profile.path / CONFIG
    save_times = [get_record_time(record) + _MAX_SAVE_SECONDS for record in records]
    return path.exists() and path.stat().st_mtime > max([start_time, *save_times])
