"""Execute a plan atomically.

The plan is first journalled in `.profman/pending`. Its steps then run in order, and renaming that
directory into the history commits them. A process that finds a pending directory rolls it back.
Each `config.yaml` and `.env` is compared and written under the lock that Hermes takes for it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import batched, groupby
from pathlib import Path

import locket

from profman.finding_codes import FindingCode
from profman.findings import ConflictError, create_error
from profman.store import files, gateway, history, identity, migration, tombstones, trash
from profman.store.locks import LOCKED_FILES, FileLocks
from profman.store.plan import LinkStep, MoveStep, Plan, Step, WriteStep
from profman.store.root import Root

LOCK_TIMEOUT_SECONDS = 60
MAX_LOCKED_STEPS = 100
"""Each lock takes a file descriptor, of which macOS allows 256. Hermes waits 15 s for a lock."""

_LOCK_RETRY_SECONDS = 0.01


@contextmanager
def hold_root_lock(root: Root) -> Iterator[None]:
    """Hold the lock of `root`, after rolling back an interrupted save and migrating old formats.

    Raise `ProfmanError` if the lock times out, or for an `OSError` in the block.
    """
    try:
        files.make_directory(root.path, files.PRIVATE_DIRECTORY_MODE)
        files.make_directory(root.private_directory, files.PRIVATE_DIRECTORY_MODE)
        lock_path = root.private_directory / "lock"
        if lock_path.is_symlink():
            lock_path.unlink()  # acquiring the lock would truncate the link's target
        with locket.lock_file(
            lock_path, timeout=LOCK_TIMEOUT_SECONDS, retry_period=_LOCK_RETRY_SECONDS
        ):
            files.copy_owner(lock_path, root.private_directory)
            migration.migrate_trash(root)
            migration.migrate_journal(root)
            _roll_back_interrupted_save(root)
            migration.migrate_records(root)
            files.make_private_directory(root.private_directory)
            yield
    except locket.LockError:
        message = f"Another profman process holds the lock of {root.path} (timeout: {LOCK_TIMEOUT_SECONDS} s)."
        raise create_error(
            FindingCode.ROOT_LOCKED,
            message,
            "Wait for the other profman process to exit, or stop it.",
        ) from None
    except OSError as cause:
        raise files.create_disk_error(cause) from cause


def recover_root(root: Root) -> None:
    """Wait for a running save, roll back an interrupted one, and migrate the history of `root`."""
    if os.access(root.private_directory, os.W_OK):  # a read-only root can still be read
        with hold_root_lock(root):
            pass


def execute_plan(root: Root, plan: Plan) -> None:
    """Execute `plan` and record it, or roll it back on any error. The caller holds the root lock."""
    # This can take long, so it comes before the tombstone that hides the profile from Hermes.
    for step in plan.steps:
        if isinstance(step, MoveStep) and _moves_live_profile(root, step):
            gateway.release_profile(root, step.source.name)
    with FileLocks(root.rules) as locks:
        try:
            steps = check_preconditions(tombstones.add_tombstone_steps(root, plan.steps))
            files.make_directory(root.pending_directory)
            steps = _write_journal(root, plan, [step for step in steps if step.has_effect])
            _run_steps(root, steps, locks)
            number = max(history.list_record_numbers(root), default=0) + 1
            record_directory = history.get_record_directory(root, number)
            files.make_directory(record_directory.parent)
            os.rename(root.pending_directory, record_directory)
        except BaseException:
            _roll_back_steps(root, locks)
            raise
    with suppress(OSError):  # the change is committed, and the next save repeats the cleanup
        history.prune_records(root)
        clear_staging(root)


def check_preconditions(steps: list[Step]) -> list[Step]:
    """Check the preconditions of `steps`, and return them with `before` set to the current content.

    A write whose result another process has already produced becomes a no-op, so that a rollback
    does not revert it. Raise `ConflictError` if a destination exists or a file has unexpected content.
    """
    moved: set[Path] = set()
    remaining = []
    for step in steps:
        if isinstance(step, MoveStep):
            if step.path not in moved and os.path.lexists(step.path):
                raise ConflictError(step.path)
            moved |= {step.source, step.path}
        elif isinstance(step, WriteStep):
            step = replace(step, before=_read_expected_content(step))
        remaining.append(step)
    return remaining


def clear_staging(root: Root) -> None:
    """Remove the staging directory, and also its parent if the trash is empty."""
    if trash.list_directories(root):
        files.remove_tree(root.staging_directory)
    else:
        files.remove_tree(root.staging_directory.parent)


def _write_journal(root: Root, plan: Plan, steps: list[Step]) -> list[Step]:
    """Build new profile directories, then journal and return `steps` with profile identities."""
    identities = {}
    journalled = []
    for step in steps:
        if isinstance(step, MoveStep):
            files.make_private_directory(root.staging_directory.parent)
            if step.build:
                files.make_directory(step.source.parent)
                step.build(step.source)
                files.copy_owner_recursively(step.source, root.profiles)
        directory = (
            step.source if isinstance(step, MoveStep) else root.find_containing_directory(step.path)
        )
        if directory:
            step = replace(step, profile=identity.assign_identity(root, directory))
            identities[trash.get_profile_name(root, directory)] = step.profile
        if isinstance(step, MoveStep):
            identities[trash.parse_profile_name(step.path)] = step.profile
        journalled.append(step)
    for name in set(plan.profiles) - identities.keys():
        identities[name] = identity.assign_identity(root, root.get_profile_directory(name))
    history.write_summary(root.pending_directory, history.create_record(plan, identities))
    history.write_steps(root, root.pending_directory, journalled, plan.changes)
    return journalled


def _run_steps(root: Root, steps: list[Step], locks: FileLocks) -> None:
    """Run `steps` in batches. The last batch stays locked, so a small save is locked throughout."""
    for _, group in groupby(steps, partial(_moves_live_profile, root)):
        for batch in batched(group, MAX_LOCKED_STEPS, strict=False):
            locks.acquire(step.path for step in batch if isinstance(step, WriteStep))
            for step in batch:
                _run_step(root, step, locks)


def _moves_live_profile(root: Root, step: Step) -> bool:
    return isinstance(step, MoveStep) and step.source.parent == root.profiles


def _run_step(root: Root, step: Step, locks: FileLocks) -> None:
    if isinstance(step, MoveStep):
        if os.path.lexists(step.path) or not os.path.lexists(step.source):
            raise ConflictError(step.path)
        if _moves_live_profile(root, step):
            # A scan that began before the tombstone was written may have served the profile again.
            gateway.rescan_profiles(root)
            gateway.release_profile(root, step.source.name)
        _move_directory(root, step, locks)
        identity.assign_identity(root, step.path, step.profile)
    elif isinstance(step, LinkStep):
        if files.read_link_target(step.path) != step.before:
            raise ConflictError(step.path)
        files.replace_link(step.path, step.after)
    else:
        _read_expected_content(step)
        _apply_write(step)


def _read_expected_content(step: WriteStep) -> bytes | None:
    """Return the content of `step.path`. Raise `ConflictError` unless it equals `before` or `after`."""
    current = files.read_bytes(step.path)
    if current not in (step.before, step.after):
        raise ConflictError(step.path)
    return current


def _move_directory(root: Root, step: MoveStep, locks: FileLocks) -> None:
    files.make_directory(step.path.parent)
    if not _moves_live_profile(root, step):
        os.rename(step.source, step.path)
        return
    locks.acquire(step.source / file for file in LOCKED_FILES)
    if sys.platform == "win32":
        locks.release()  # Windows cannot rename a directory that contains an open file
    os.rename(step.source, step.path)
    locks.release()


def _apply_write(step: WriteStep) -> None:
    if step.after is None:
        step.path.unlink(missing_ok=True)
    else:
        files.write_bytes(step.path, step.after, step.mode_after)


def _roll_back_interrupted_save(root: Root) -> None:
    if not root.pending_directory.exists():
        clear_staging(root)
        return
    with FileLocks(root.rules) as locks:
        _roll_back_steps(root, locks)
    gateway.rescan_profiles(root)


def _roll_back_steps(root: Root, locks: FileLocks) -> None:
    journal = root.pending_directory / history.STEPS_FILE
    steps: list[Step] = []
    if journal.exists():
        steps, _ = history.read_steps(root, root.pending_directory)
    for step in reversed(steps):
        if isinstance(step, MoveStep):
            if os.path.lexists(step.path) and not os.path.lexists(step.source):
                _roll_back_move(root, step, locks)
        elif isinstance(step, LinkStep):
            if files.read_link_target(step.path) == step.after:
                files.replace_link(step.path, step.before)
        else:
            files.get_temporary_path(step.path).unlink(missing_ok=True)
            _roll_back_write(step, locks)
    journal.unlink(missing_ok=True)
    clear_staging(root)
    files.remove_tree(root.pending_directory)


def _roll_back_move(root: Root, step: MoveStep, locks: FileLocks) -> None:
    if step.path.parent == root.profiles:
        gateway.release_profile(root, step.path.name)
    _move_directory(root, step.create_inverse(), locks)


def _roll_back_write(step: WriteStep, locks: FileLocks) -> None:
    if not _has_write_started(step):
        return  # without waiting for a lock, whose timeout may be the cause of this rollback
    locks.acquire([step.path])
    if _has_write_started(step):
        _apply_write(step.create_inverse())


def _has_write_started(step: WriteStep) -> bool:
    """Return whether the file contains `step.after`, or a partial write of either version."""
    current = files.read_bytes(step.path)
    if current == step.after:
        return True
    if current == step.before:
        return bool(step.mode_before) and files.get_mode(step.path) == step.mode_after
    if current is None or step.before is None or step.after is None:
        return False
    if _is_partial_overwrite(current, step.after, step.before):
        return True
    return _is_partial_overwrite(current, step.before, step.after)  # an interrupted rollback


def _is_partial_overwrite(content: bytes, new_content: bytes, old_content: bytes) -> bool:
    """Return whether `content` is a prefix of `new_content` followed by the rest of `old_content`."""
    written_count = 0
    for actual_byte, new_byte in zip(content, new_content, strict=False):
        if actual_byte != new_byte:
            break
        written_count += 1
    return written_count > 0 and content[written_count:] == old_content[written_count:]
