"""Revert one change in a file by a three-way merge, preserving later edits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from profman.formats import envfile, keypath, yamledit, yamltree
from profman.formats.keypath import MISSING
from profman.formats.text import decode_utf8
from profman.hermes import cron
from profman.hermes.layout import CONFIG, CRON_JOBS, DOTENV, STATE
from profman.state import ProfileState


class RevertResult(NamedTuple):
    """The merged content of a file, and the conflicts of the merge."""

    content: bytes | None
    overwritten: list[str]
    """The keys whose later edits this content overwrites."""


def revert_file_change(
    path: Path, base: bytes | None, desired: bytes | None, current: bytes | None
) -> RevertResult:
    """Apply the difference from `base` to `desired`, key by key, to the content `current`.

    The name of `path` selects the format. A file of any other format is replaced by `desired`.
    """
    if current == base:
        return RevertResult(desired, [])
    merge = _MERGERS.get(path.name)
    if merge is None:
        return RevertResult(desired, [] if current == desired else [path.name])
    label = str(path)
    decode_file = envfile.decode_dotenv if path.name == DOTENV else decode_utf8
    current_text = decode_file(current or b"", label)
    base_text = decode_file(base or b"", label)
    desired_text = decode_file(desired or b"", label)
    text, overwritten = merge(current_text, base_text, desired_text, label)
    return RevertResult(current if text == current_text else text.encode(), overwritten)


def _merge_data(current: Any, base: Any, desired: Any) -> list[str]:
    """Apply the changes from `base` to `desired` to `current`, and return the conflicting keys."""
    overwritten = []
    for path, old, new in list(keypath.list_differences(base, desired)):
        current_value = keypath.get_value(current, path, MISSING)
        if keypath.is_strictly_equal(current_value, new):
            continue
        if not keypath.is_strictly_equal(current_value, old):
            overwritten.append(keypath.format_key_path(path))
        if new is MISSING:
            keypath.remove_value(current, path)
        else:
            keypath.set_value(current, path, new)
    return overwritten


def _merge_config(current: str, base: str, desired: str, label: str) -> tuple[str, list[str]]:
    data, *versions = (yamltree.load_yaml(text, label) or {} for text in (current, base, desired))
    overwritten = _merge_data(data, *versions)
    return yamledit.rewrite_yaml(current, data, label), overwritten


def _merge_dotenv(current: str, base: str, desired: str, label: str) -> tuple[str, list[str]]:
    current_values = envfile.parse_dotenv(current, {})
    base_values = envfile.parse_dotenv(base, {})
    desired_values = envfile.parse_dotenv(desired, {})
    desired_lines = envfile.get_assignment_lines(desired)
    overwritten = []
    for name in {**base_values, **desired_values}:
        if desired_values.get(name) in (base_values.get(name), current_values.get(name)):
            continue
        if current_values.get(name) != base_values.get(name):
            overwritten.append(name)
        current = envfile.set_assignment_line(current, name, desired_lines.get(name, ""))
    return current, overwritten


def _merge_state(current: str, base: str, desired: str, label: str) -> tuple[str, list[str]]:
    data, *versions = (
        ProfileState.parse(text, label).to_stored() for text in (current, base, desired)
    )
    _merge_data(data, *versions)  # the state has no user edits, so conflicts are ignored
    return ProfileState.from_stored(data, label).render(current), []


def _merge_jobs(current: str, base: str, desired: str, label: str) -> tuple[str, list[str]]:
    """Merge the cron jobs file field by field, since Hermes rewrites it at every run."""
    data = cron.parse_jobs_file(current)
    old, new = (
        {str(job.get("id")): job for job in cron.list_jobs(cron.parse_jobs_file(text))}
        for text in (base, desired)
    )
    is_changed = False
    for job in cron.list_jobs(data):
        job_id = str(job.get("id"))
        for field, value in new.get(job_id, {}).items():
            if job.get(field) == old.get(job_id, {}).get(field) != value:
                job[field] = value
                is_changed = True
    return cron.serialize_jobs_file(data) if is_changed else current, []


_MERGERS: dict[str, Callable[[str, str, str, str], tuple[str, list[str]]]] = {
    CONFIG: _merge_config,
    DOTENV: _merge_dotenv,
    STATE: _merge_state,
    Path(CRON_JOBS).name: _merge_jobs,
}
