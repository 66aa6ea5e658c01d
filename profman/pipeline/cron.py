"""Update and check a profile's cron jobs when its model changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from profman.checks.local_only import find_hosted_destination
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_error, build_warning
from profman.formats.text import format_count, format_list
from profman.hermes import cron
from profman.hermes.layout import CRON_JOBS
from profman.hermes.other_endpoints import resolve_endpoints
from profman.hermes.route import MAIN
from profman.planning.draft import ProfileEdit
from profman.profile import Profile
from profman.store import files
from profman.store.plan import Change, Step, WriteStep

_MAX_LISTED_JOBS = 20


def plan_job_updates(edit: ProfileEdit) -> Iterator[tuple[WriteStep, Change]]:
    """Yield the write that updates the jobs' `model_snapshot`, if the base model is unchanged.

    Without it, Hermes would skip the jobs after a switch to or from a derived model.
    """
    old_model = edit.before.routes[MAIN].model
    new_model = edit.after.routes[MAIN].model
    if old_model == new_model or edit.is_new:
        return
    if _get_base_model(edit.before) != _get_base_model(edit.after):
        return
    content = _read_jobs_file(edit.before)
    data = cron.parse_jobs_file(content)
    jobs = [
        job for job in cron.list_jobs(data) if cron.has_unpinned_snapshot(job, "model", old_model)
    ]
    if not jobs:
        return
    for job in jobs:
        job["model_snapshot"] = new_model
    write = WriteStep(edit.after.path / CRON_JOBS, content, cron.serialize_jobs_file(data).encode())
    key = f"model of {format_count(len(jobs), 'cron job')}"
    yield write, Change(edit.after.name, key, old_model, new_model)


def check_stopped_jobs(before: Profile, after: Profile, steps: Iterable[Step]) -> Iterator[Finding]:
    """Yield a warning for the jobs that Hermes will skip once `steps` are saved.

    Hermes skips a job after a change of a model or provider that the job does not pin.
    """
    old = before.routes[MAIN]
    new = after.routes[MAIN]
    replaced = []
    if old.model and old.model.lower() != new.model.lower():
        replaced.append(("model", old.model))
    if old.provider and old.provider.lower() != new.provider.lower():
        replaced.append(("provider", old.provider))
    if not replaced or before.path != after.path or not after.rules.is_legacy:
        return
    path = after.path / CRON_JOBS
    written = (step.after for step in steps if isinstance(step, WriteStep) and step.path == path)
    content = next(written, None) or _read_jobs_file(before)
    affected_jobs = [
        job
        for job in cron.list_jobs(cron.parse_jobs_file(content))
        if any(cron.has_unpinned_snapshot(job, key, value) for key, value in replaced)
    ]
    yield from _report_skipped_jobs(after, affected_jobs)


def check_jobs(profile: Profile) -> Iterator[Finding]:
    """Yield a warning for the jobs that Hermes skips because the main model has changed."""
    model = profile.routes[MAIN].model
    if model and profile.rules.is_legacy:
        jobs = cron.list_jobs(cron.parse_jobs_file(_read_jobs_file(profile)))
        yield from _report_skipped_jobs(
            profile, (job for job in jobs if cron.has_stale_model_snapshot(job, model))
        )


def check_pinned_jobs(profile: Profile, model: str) -> list[Finding]:
    """Return a warning if cron jobs pin `model`, or a model that is derived from it."""
    bases = profile.state.derived_from
    names = [
        _get_job_name(job)
        for job in cron.list_jobs(cron.parse_jobs_file(_read_jobs_file(profile)))
        if model in (job.get("model"), bases.get(str(job.get("model"))))
    ]
    if not names:
        return []
    message = f"These cron jobs still pin {model}: {format_list(names, _MAX_LISTED_JOBS)}."
    return [
        build_warning(
            FindingCode.ROUTE_LEFTOVER, message, "Ask Hermes to change the model of these jobs."
        )
    ]


def check_hosted_jobs(profile: Profile) -> Iterator[Finding]:
    """Yield an error for each cron job of a local-only `profile` that pins a hosted model."""
    if not profile.state.local_only:
        return
    for job in cron.list_jobs(cron.parse_jobs_file(_read_jobs_file(profile))):
        pinned = {name: job.get(name) for name in ("model", "provider", "base_url")}
        settings = replace(profile.settings, config={**profile.config, "cron": pinned})
        route = resolve_endpoints(settings).get("cron")
        if route and (destination := find_hosted_destination(route)):
            message = (
                f"This profile is local-only, but the cron job {_get_job_name(job)} "
                f"sends requests to {destination}."
            )
            fix = "Ask Hermes to change the job's model."
            yield build_error(FindingCode.NOT_LOCAL, message, fix).with_location(profile.name)


def _get_job_name(job: cron.Job) -> str:
    return str(job.get("name") or job.get("id"))


def _report_skipped_jobs(profile: Profile, jobs: Iterable[cron.Job]) -> Iterator[Finding]:
    if names := [_get_job_name(job) for job in jobs if job.get("enabled", True)]:
        message = (
            "Hermes will skip the cron jobs created with the old model or provider: "
            f"{format_list(names, _MAX_LISTED_JOBS)}."
        )
        fix = "Ask Hermes to pin a model and a provider on each job, or create the jobs again."
        yield build_warning(FindingCode.CRON_STOPPED, message, fix).with_location(profile.name)


def _get_base_model(profile: Profile) -> str:
    model = profile.routes[MAIN].model
    return profile.state.derived_from.get(model, model)


def _read_jobs_file(profile: Profile) -> bytes | None:
    with suppress(ProfmanError):
        return files.read_bytes(profile.path / CRON_JOBS)
    return None
