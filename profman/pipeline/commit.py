"""Commit a change: plan it, validate it, apply server actions, probe the routes and save."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
lazy import logging

from profman.facts import Speed
from profman.findings import (
    ConflictError,
    Finding,
    ProfmanError,
    Report,
    deduplicate_by_cause,
    filter_errors,
)
from profman.pipeline import amendments, hermes_verification, live_checks, review
from profman.pipeline.change_summary import ChangeSummary, summarize_changes
from profman.pipeline.context import Context, Names, to_name_list
from profman.pipeline.workspace import Workspace, run_for_each_profile
from profman.planning.draft import Draft, ProfileEdit
from profman.store.plan import Change, Plan

_MAX_CONFLICT_RETRIES = 500


@dataclass(kw_only=True)
class Changed(Report):
    """The result of a change, or with `dry_run` its preview."""

    profiles: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)
    """One line for each result that the live checks verified."""
    speed: list[Speed] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    """The names of the derived models that the change created."""
    saved: bool = False
    dry_run: bool = False
    summaries: dict[str, ChangeSummary] = field(default_factory=dict, repr=False)
    """Summaries, by name, of the profiles that are new or have too many changes to list."""


def commit_change(
    context: Context, summary: str, plan_edits: Callable[[Workspace], object], *, probe: bool = True
) -> Changed:
    """Plan, validate, probe and save one change. Every command that edits a profile calls it.

    `plan_edits` edits the drafts of a workspace. It runs once, unless a file changes on disk
    before the save. With `probe=False`, neither the models nor Hermes are run.

    Raises `ProfmanError` if a check fails. Nothing is saved, and server actions are rolled back.
    """
    created_models: list[str] = []
    conflicting_steps = None
    attempt_count = 0
    with ExitStack() as rollback:
        while True:
            workspace = Workspace(context.root)
            plan_edits(workspace)
            change = _validate_config(context, workspace, summary)
            if probe:
                hermes_verification.start_hermes_traces(context, change.jobs, change.edits)

            for action in change.plan.actions:
                applied = context.executor.apply_server_action(context.servers, action)
                created_models += rollback.enter_context(applied)

            if probe:
                _probe_routes(context, change)
                # A probe can show that a timeout is too short, or that an effort is rejected.
                repaired: list[Finding] = []
                while repairable := amendments.list_repairable_findings(change.findings, repaired):
                    repaired += repairable
                    amendments.amend_drafts(context.optional_servers, workspace, repaired)
                    change = _validate_config(context, workspace, summary)
                    hermes_verification.start_hermes_traces(context, change.jobs, change.edits)
                    _probe_routes(context, change)
                _verify_with_hermes(context, change)
            _raise_on_errors(context, change)

            change.plan.models = created_models
            try:
                return _save_change(context, change)
            except ConflictError:
                # The lock is held only to save, so another process can edit a file until then.
                attempt_count += 1
                logging.getLogger(__name__).debug(
                    "Conflict on save attempt %d: a file changed after it was read", attempt_count
                )
                if change.plan.steps == conflicting_steps or attempt_count > _MAX_CONFLICT_RETRIES:
                    raise
                conflicting_steps = change.plan.steps


def edit_profiles(
    context: Context, summary: str, patterns: Names, edit: Callable[[Draft], object]
) -> Changed:
    """Call `edit` on the draft of each profile that matches `patterns`, and commit atomically.

    The first `{}` in `summary` is replaced with `patterns`.
    """
    pattern_list = to_name_list(patterns)
    summary = summary.replace("{}", " ".join(pattern_list), 1)
    return commit_change(context, summary, partial(_edit_matching_drafts, pattern_list, edit))


def _edit_matching_drafts(
    patterns: list[str], edit: Callable[[Draft], object], workspace: Workspace
) -> None:
    run_for_each_profile(
        workspace.root.select_profiles(patterns), partial(_edit_draft, workspace, edit)
    )


def _edit_draft(workspace: Workspace, edit: Callable[[Draft], object], name: str) -> None:
    draft = workspace.open_draft(name)
    edit(draft)
    draft.build_profile()


@dataclass
class _PendingChange:
    """A plan that is not yet saved, and the results of its checks so far."""

    edits: dict[str, ProfileEdit]
    plan: Plan
    jobs: list[live_checks.ProbeJob]
    """The routes to probe."""
    findings: list[Finding]
    verified: list[str] = field(default_factory=list)


def _validate_config(context: Context, workspace: Workspace, summary: str) -> _PendingChange:
    """Render the drafts and run the checks that need no server. Raise if one fails."""
    edits, plan, findings = workspace.build_plan(summary)
    static_findings, jobs = review.review_edits(workspace, edits)
    findings += static_findings
    if not workspace.is_fleet:
        findings += review.check_applied_fleets(context.root, edits)
    change = _PendingChange(edits, plan, jobs, findings)
    _raise_on_errors(context, change)
    return change


def _probe_routes(context: Context, change: _PendingChange) -> None:
    """Probe the changed routes. The response to a repeated request comes from the cache."""
    change.findings, change.verified = live_checks.run_probe_jobs(
        context, change.jobs, change.findings, change.plan.actions, is_save=True
    )


def _verify_with_hermes(context: Context, change: _PendingChange) -> None:
    if filter_errors(change.findings):
        return
    findings, verified = hermes_verification.finish_hermes_traces(
        context, change.jobs, change.edits
    )
    change.findings += findings
    change.verified += verified


def _save_change(context: Context, change: _PendingChange) -> Changed:
    """Save the plan and return the result. Raise `ConflictError` if a file changed since it was read."""
    plan = change.plan
    findings = review.replace_inapplicable_fixes(change.findings, change.edits)
    result = Changed(
        findings=[finding.downgrade_to_warning() for finding in deduplicate_by_cause(findings)],
        profiles=plan.profiles,
        changes=plan.changes,
        verified=change.verified,
        speed=live_checks.list_speeds(change.jobs),
        models=plan.models,
        summaries=summarize_changes(change.edits, plan.changes),
        dry_run=context.dry_run,
    )
    if plan.has_effect:
        result.findings += context.executor.save_plan(context.root, plan)
        result.saved = not context.dry_run
    return result


def _raise_on_errors(context: Context, change: _PendingChange) -> None:
    if filter_errors(change.findings) and not context.force:
        findings = review.replace_inapplicable_fixes(change.findings, change.edits)
        problems = [finding for finding in findings if finding.level != "note"]
        raise ProfmanError(*deduplicate_by_cause(problems))
