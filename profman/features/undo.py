"""`history` and `undo`: list, revert and reapply saved changes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from profman.features.undo_review import review_reversal
from profman.features.use import plan_activation
from profman.finding_codes import FindingCode
from profman.findings import (
    ConflictError,
    Finding,
    ProfmanError,
    Report,
    build_note,
    build_warning,
    create_error,
)
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix, build_repair_fix
from profman.formats.text import format_list
from profman.hermes import secrets
from profman.hermes.layout import DEFAULT
from profman.hermes.route import Route
from profman.pipeline.commit import Changed
from profman.pipeline.context import Context, feature
from profman.pipeline.saving import save_locked_plan
from profman.planning.revert import revert_file_change
from profman.store import files, gateway, history, identity, tombstones, trash
from profman.store.history import Record
from profman.store.plan import ACTIVE_PROFILE, Change, LinkStep, MoveStep, Plan, Step, WriteStep
from profman.store.root import Root
from profman.store.save import check_preconditions

DETAILED_RECORD_COUNT = 10
_MAX_ATTEMPTS = 100


@dataclass(kw_only=True)
class History(Report):
    """The records of saved changes."""

    records: list[Record]
    """The history records, newest first."""


@feature
def list_history(context: Context, name: str | None = None, *, last: int | None = None) -> History:
    """List the saved changes, newest first.

    Args:
        name: If given, list only the records of this profile, also under its previous names.
        last: The maximum number of records, which then all have `changes`. By default all records
            are listed and only the latest ten have `changes`, which are slow to read.

    Returns:
        The history records, with secrets masked.

    Raises:
        ProfmanError: `profile-missing` if `name` is neither a profile nor in the history.
    """
    root = context.root
    records = _list_records(context, name)[:last]
    for record in records[: last or DETAILED_RECORD_COUNT]:
        with suppress(ProfmanError):  # `undo` reports the error in a corrupt record
            _, changes = history.read_steps(root, history.get_record_directory(root, record.number))
            record.changes = [
                _mask_change(change, {change.profile: change.profile}) for change in changes
            ]
    return History(records=records)


def _list_records(context: Context, profile: str | None) -> list[Record]:
    """Return the records of `profile`, or of all profiles if it is `None`, newest first."""
    root = context.root
    records = history.read_records(root)[::-1]
    if profile is None:
        return records
    name = profile.strip().lower()
    if root.has_profile(name):
        profile_ids = {identity.read_identity(root, root.get_profile_directory(name))}
    else:
        profile_ids = {record.identities[name] for record in records if name in record.identities}
    if not profile_ids:
        raise root.create_missing_profile_error(name)
    return [record for record in records if profile_ids & set(record.identities.values())]


@feature
def undo_change(context: Context, name: str | None = None, *, redo: bool = False) -> Changed:
    """Revert the latest saved change, or reapply the latest reverted one.

    Args:
        name: If given, consider only the changes to this profile.
        redo: Whether to reapply a reverted change instead.

    Returns:
        The changes, and whether they were saved.

    Raises:
        ProfmanError: `nothing-to-undo` if no record applies; `profile-missing` if the profile does
            not exist; `changed-elsewhere` if a later edit conflicts; `key-leak` if an API key would
            go to another server; `gateway-running` if a gateway is using a profile that must be
            moved.
    """
    root = context.root
    # Select the record under the lock, so that two concurrent undos revert two changes.
    with ExitStack() as stack:
        if root.private_directory.exists():
            stack.enter_context(context.executor.lock_root(root))
        reversal, plan = _save_reversal(context, name, redo)
    return Changed(
        findings=[*reversal.findings, *_check_derived_models(context, reversal.derived_routes)],
        profiles=plan.profiles,
        changes=plan.changes,
        saved=not context.dry_run,
        dry_run=context.dry_run,
    )


def _save_reversal(context: Context, name: str | None, redo: bool) -> tuple[_RecordReversal, Plan]:
    """Plan and save the next reversal. Plan it again if Hermes edits a file in between."""
    attempts = count(1)
    while True:
        reversal = _select_reversal(context, name, redo)
        plan = reversal.build_plan()
        if context.dry_run:
            check_preconditions(plan.steps)
            return reversal, plan
        try:
            reversal.findings += save_locked_plan(context.root, plan)
            return reversal, plan
        except ConflictError:
            if next(attempts) == _MAX_ATTEMPTS:
                raise


def _check_derived_models(context: Context, routes: list[Route]) -> Iterator[Finding]:
    """Yield a warning for each of `routes` whose derived model is no longer on its server."""
    if context.offline:
        return
    for route in routes:
        with suppress(ProfmanError):  # an undo needs no server
            if not route.probe_skip_reason and not context.servers.is_model_listed(route):
                message = f"The derived model {route.model} no longer exists on its server."
                yield build_warning(
                    FindingCode.MODEL_MISSING, message, build_repair_fix(route.profile)
                ).with_location(route.profile)


def _select_reversal(context: Context, profile: str | None, redo: bool) -> _RecordReversal:
    """Return the reversal of the next record that has steps, or raise `nothing-to-undo`."""
    skipped_notes: list[Finding] = []
    for record in _iter_candidates(_list_records(context, profile), redo):
        reversal = _RecordReversal(context.root, record, redo, context.force)
        if reversal.recorded_steps:
            reversal.findings += skipped_notes[:1]
            return reversal
        message = f"`{record.summary}` was skipped: its profile was permanently deleted."
        skipped_notes.append(build_note(FindingCode.NOTHING_TO_UNDO, message))
    verb = "redo" if redo else "undo"
    message = f"There is nothing to {verb}."
    if skipped_notes:
        message += " The remaining records belong to permanently deleted profiles."
    raise create_error(FindingCode.NOTHING_TO_UNDO, message, build_fix(Operation.HISTORY))


def _iter_candidates(newest_first: list[Record], redo: bool) -> Iterator[Record]:
    """Yield the records that can be undone or, with `redo`, redone."""
    by_number = {record.number: record for record in newest_first}
    for record in newest_first:
        is_applied_change = not record.undoes and not record.redoes and not record.undone
        if not redo:
            if is_applied_change:
                yield record
            continue
        if is_applied_change:
            return
        target = by_number.get(record.undoes)
        if target and target.undone:
            yield target


class _RecordReversal:
    """The steps that undo or redo one record, adapted to the current state of the profiles."""

    def __init__(self, root: Root, record: Record, redo: bool, force: bool) -> None:
        self.root = root
        self.record = record
        self.redo = redo
        self.force = force
        self.findings: list[Finding] = []
        self.derived_routes: list[Route] = []
        """The routes that revert to a derived model."""
        steps, changes = history.read_steps(root, history.get_record_directory(root, record.number))
        # A save derives these from its moves.
        steps = [step for step in steps if not tombstones.is_tombstone_step(root, step)]
        if not redo:
            steps = [step.create_inverse() for step in reversed(steps)]
            changes = [
                Change(change.profile, change.key, change.new, change.old) for change in changes
            ]
        self.recorded_steps = steps
        self._changes = changes
        self._directories = identity.get_directories_by_identity(root)
        self._moved_ids = {step.profile for step in steps if isinstance(step, MoveStep)}

    def build_plan(self) -> Plan:
        names = self._resolve_current_names()
        # Edit the files first, while each directory is still at its current path.
        edits = (
            self._adapt_edit(step) for step in self.recorded_steps if not isinstance(step, MoveStep)
        )
        steps: list[Step] = [edit for edit in edits if edit]
        adapted = (
            self._adapt_move(step) for step in self.recorded_steps if isinstance(step, MoveStep)
        )
        moves = [move for move in adapted if move]
        self._check_profiles(steps, moves)
        steps += [*moves, *self._follow_active_profile(steps, moves)]
        if not any(step.has_effect for step in steps):
            self._report_conflict(
                FindingCode.CHANGED_ELSEWHERE, "A later edit already reverted this change."
            )
        if not self.redo:
            for name in self.record.models:
                message = f"Undo does not remove the model {name} from its server."
                fix = build_fix(Operation.MODELS_PRUNE)
                self.findings.append(build_note(FindingCode.MODEL_DERIVED, message, fix))
        verb = "redo" if self.redo else "undo"
        plan = Plan(f"{verb} {self.record.summary}", steps=steps)
        plan.profiles = list(dict.fromkeys(names.values()))
        plan.changes = [
            _mask_change(change, names) for change in self._changes if change.profile in names
        ]
        plan.undoes = 0 if self.redo else self.record.number
        plan.redoes = self.record.number if self.redo else 0
        return plan

    def _resolve_current_names(self) -> dict[str, str]:
        """Map each profile name in the record to its current name. Omit removed profiles."""
        names = {}
        for name in self.record.profiles:
            profile_id = self.record.identities.get(name, "")
            directory = self._directories.get(profile_id)
            if directory is None:
                continue
            current_name = trash.get_profile_name(self.root, directory)
            names[name] = name if profile_id in self._moved_ids else current_name
            if self.record.identities.get(current_name) != profile_id:
                self.findings.append(
                    build_note(
                        FindingCode.CHANGED_ELSEWHERE, f"{name} is now named {current_name}."
                    )
                )
        missing_ids = {step.profile for step in self.recorded_steps} - self._directories.keys()
        removed = [
            name for name, profile_id in self.record.identities.items() if profile_id in missing_ids
        ]
        if removed:
            reason = f"{format_list(removed)} was removed after this change."
            if self.root.has_profile(removed[0]):
                reason += " A different profile now has that name."
            self._report_conflict(FindingCode.PROFILE_MISSING, reason)
        return names

    def _adapt_edit(self, step: WriteStep | LinkStep) -> Step | None:
        """Return `step` adapted to the file's current path and content, or `None` to skip it."""
        if step.profile:
            if step.profile not in self._directories:
                return None
            relative_path = step.path.relative_to(
                self.root.find_containing_directory(step.path) or ""
            )
            step = replace(step, path=self._directories[step.profile] / relative_path)
        if isinstance(step, LinkStep):
            return (
                step if files.read_link_target(step.path) == step.before else self._skip_step(step)
            )
        current_content = files.read_bytes(step.path)
        content, overwritten = revert_file_change(
            step.path, step.before, step.after, current_content
        )
        if overwritten and self._moved_ids and history.is_incidental_step(step):
            return self._skip_step(step)
        if overwritten:
            self._report_conflict(
                FindingCode.CHANGED_ELSEWHERE,
                f"{format_list(overwritten)} was modified after this change, in {step.path.parent}.",
            )
        return replace(step, before=current_content, after=content)

    def _check_profiles(self, edits: list[Step], moves: list[MoveStep]) -> None:
        review = review_reversal(self.root, self.recorded_steps, edits, moves)
        self.findings += review.findings
        self.derived_routes = review.derived_routes
        for finding in review.conflicts:
            self._report_conflict(finding.code, finding.message)

    def _skip_step(self, step: Step) -> Step | None:
        """Skip `step`, whose file has changed since, and add a note.

        A later `use` must neither be overwritten nor block the restoring of a deleted profile.
        """
        if step.path == self.root.active_file:
            self._changes = [change for change in self._changes if change.key != ACTIVE_PROFILE]
        message = f"{step.path} was skipped, because it was modified after this change."
        self.findings.append(build_note(FindingCode.CHANGED_ELSEWHERE, message))
        return None

    def _adapt_move(self, step: MoveStep) -> MoveStep | None:
        """Return `step` adapted to the profile's current directory, or `None` to skip it."""
        source = self._directories.get(step.profile)
        target = step.path
        if source is None or source == target:
            return None
        if target.parent != self.root.profiles:
            target = trash.generate_trash_path(self.root, trash.parse_profile_name(source))
        elif os.path.lexists(target):
            message = f"A profile named {target.name} already exists."
            fix = build_fix(Operation.RENAME, f"{target.name}-new", profile=target.name)
            raise create_error(FindingCode.CHANGED_ELSEWHERE, message, fix)
        if source.parent == self.root.profiles:
            gateway.require_releasable_profile(self.root, source)
            for finding in gateway.check_profile_idle(self.root, source.name):
                self._report_conflict(finding.code, finding.message)
        return MoveStep(source, target)

    def _follow_active_profile(self, steps: list[Step], moves: list[MoveStep]) -> list[Step]:
        """Return the write that updates the active profile if one of `moves` moves it."""
        if any(step.path == self.root.active_file for step in steps):
            return []
        active: Path = self.root.get_profile_directory(self.root.read_active_profile())
        for move in moves:
            if move.source == active:
                trashed = move.path.parent == self.root.trash
                write, change = plan_activation(self.root, DEFAULT if trashed else move.path.name)
                self._changes.append(replace(change, profile=active.name))
                return [write]
        return []

    def _report_conflict(self, code: str, reason: str) -> None:
        """Raise an error with `code` and `reason`. With `force`, add a warning instead."""
        verb = "redone" if self.redo else "undone"
        if not self.force:
            message = f"`{self.record.summary}` was not {verb}. {reason}"
            fix = "Add --force to apply the remaining steps, or specify another profile."
            raise create_error(code, message, fix)
        self.findings.append(build_warning(code, reason))


def _mask_change(change: Change, names: dict[str, str]) -> Change:
    """Return `change` with its profile name mapped through `names`, and its secrets masked.

    The record may come from a version of profman that detected fewer secrets.
    """
    return Change(
        names[change.profile],
        change.key,
        secrets.mask_secrets(change.old),
        secrets.mask_secrets(change.new),
    )
