"""The step of a save that traces the installed Hermes: select its profiles, start it, finish it."""

from collections.abc import Mapping
from dataclasses import replace

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes.route import DELEGATE, MAIN
from profman.pipeline.context import Context
from profman.pipeline.live_checks import ProbeJob
from profman.planning.draft import Draft, ProfileEdit
from profman.profile import Profile
from profman.request import Request
lazy from profman.pipeline.slot_setup import set_up_slot


def start_hermes_traces(
    context: Context, jobs: list[ProbeJob], edits: Mapping[str, ProfileEdit]
) -> None:
    """Start Hermes in the background if the save needs it, so that it overlaps the live checks."""
    profiles = _select_profiles(context, jobs)
    if profiles and context.rehearse:
        spare_run_count = 1 if _find_model_change(profiles, edits) else 0
        context.verifier.start_runs(profiles, spare_run_count)


def finish_hermes_traces(
    context: Context, jobs: list[ProbeJob], edits: Mapping[str, ProfileEdit]
) -> tuple[list[Finding], list[str]]:
    """Wait for the Hermes traces. Return their findings, and a line for each verified profile."""
    profiles = _select_profiles(context, jobs)
    if not profiles:
        return [], []
    if not context.rehearse:
        return [_report_skipped_verification(profile) for profile in profiles], []
    prefetch = []
    if context.verifier.is_running and (edit := _find_model_change(profiles, edits)):
        prefetch = _plan_delegation(context, edit)
    context.progress("Rehearsing with Hermes")
    report = context.verifier.verify_routes(profiles, prefetch)
    return report.findings, report.verified


def _select_profiles(context: Context, jobs: list[ProbeJob]) -> list[Profile]:
    """Return the profiles with a changed route, if the installed Hermes is an untested build."""
    if not context.root.rules.is_untested:
        return []
    changed = {
        job.profile.name: job.profile
        for job in jobs
        if job.full_check and job.route.model and not job.parent_name
    }
    return [profile for profile in changed.values() if not profile.settings.standalone]


def _report_skipped_verification(profile: Profile) -> Finding:
    message = f"Skipped the rehearsal with Hermes {profile.rules.version} (--no-rehearse)."
    fix = build_fix(Operation.CHECK, profile=profile.name, rehearse=True)
    return build_note(FindingCode.NOT_CHECKED, message, fix).with_location(profile.name)


def _find_model_change(
    profiles: list[Profile], edits: Mapping[str, ProfileEdit]
) -> ProfileEdit | None:
    """Return the edit of a save that gives a single profile another main model."""
    if len(profiles) != 1:
        return None
    edit = edits[profiles[0].name]
    previous_model = edit.before.routes[MAIN].model
    if previous_model in ("", edit.after.routes[MAIN].model):
        return None
    return edit


def _plan_delegation(context: Context, edit: ProfileEdit) -> list[Profile]:
    """Return `edit.before` with `edit.after` as its delegate, or an empty result if that is invalid.

    A tuned clone usually becomes its source's delegate next. Tracing that now costs one turn
    on the running gateway, and saves `delegate set` a cold start.
    """
    # A profile cannot delegate to its own name. The name does not affect the config shape.
    draft = Draft(replace(edit.before, name=f"{edit.after.name}-source"))
    try:
        set_up_slot(
            context.optional_servers,
            draft,
            DELEGATE,
            Request.from_options({}, source_profile=edit.after),
        )
        return [draft.build_edit().after]
    except ProfmanError:
        return []
