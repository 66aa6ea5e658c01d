"""Run live checks: concurrently across servers, and sequentially on each server."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
lazy import logging

from profman.checks import live
from profman.checks.other_endpoints import evaluate_other_endpoint
from profman.checks.speed import estimate_first_turn
from profman.checks.team import attribute_to_parent
from profman.facts import DerivedModelSpec, Observation, Speed
from profman.finding_codes import FindingCode
from profman.findings import Finding, build_error, build_note, filter_errors
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats import urls
from profman.formats.envfile import VARIABLE_REFERENCE
from profman.hermes.other_endpoints import is_checkable_endpoint
from profman.hermes.prompt import PromptAssets
from profman.hermes.route import Route
from profman.pipeline.context import Context
from profman.profile import Profile
lazy from profman.servers.registry import ServerRegistry

_MAX_THREADS = 16
_LOAD_TIMEOUT_FACTOR = 3
"""The suggested timeout, as a multiple of the measured load time."""


@dataclass
class ProbeJob:
    """One route to probe. The probe stores its results in the last three fields."""

    profile: Profile
    route: Route
    full_check: bool = True
    """Whether the model must generate a reply, in addition to being listed."""
    prompt_assets: PromptAssets = field(default_factory=PromptAssets)
    parent_name: str = ""
    """If the route is probed as the target of a team, the profile that delegates to it."""
    findings: list[Finding] = field(default_factory=list)
    verified_line: str = ""
    """A one-line description of what the probe verified."""
    speed: Speed | None = None


def list_other_jobs(profile: Profile, previous: Profile | None = None) -> list[ProbeJob]:
    """Return a job for each model outside the slots, except those that `previous` also has."""
    known = (
        {route.endpoint_identity for route in previous.endpoints.values()} if previous else set()
    )
    jobs = []
    for route in profile.endpoints.values():
        is_new = route.slot.role == "other" and route.endpoint_identity not in known
        if (
            is_new
            and not route.misdirected_credentials
            and is_checkable_endpoint(profile.settings, route)
        ):
            jobs.append(ProbeJob(profile, route, full_check=False))
    return jobs


def run_probe_jobs(
    context: Context,
    jobs: list[ProbeJob],
    static_findings: list[Finding],
    actions: Sequence[DerivedModelSpec] = (),
    *,
    is_save: bool = False,
) -> tuple[list[Finding], list[str]]:
    """Probe `jobs`. Return `static_findings` merged with the live ones, and the verified lines.

    In a dry run, `actions` have not been applied, so their base models are probed instead.
    With `is_save`, results from the probe cache may be reused.
    """
    jobs = [job for job in jobs if job.route.model]
    if context.offline:
        skipped = [_report_skipped_probe(job.route) for job in jobs]
        return [*static_findings, *skipped], []
    unapplied_actions = {}
    if context.dry_run:
        unapplied_actions = {(action.base.check_url, action.name): action for action in actions}
    if queues := _group_jobs_by_server(jobs):
        context.servers.probe_cache.is_reuse_enabled = is_save
        _run_queues_in_parallel(
            queues, partial(_run_job, context, context.servers, unapplied_actions)
        )
    live_findings = [finding for job in jobs for finding in _list_job_findings(job)]
    if not unapplied_actions:
        return _merge_findings(static_findings, live_findings), _list_verified_lines(jobs)
    message = "A dry run changes no server, so the model was probed at its current context length."
    live_findings.append(build_note(FindingCode.NOT_CHECKED, message))
    return _merge_findings(static_findings, live_findings), []


def _list_job_findings(job: ProbeJob) -> list[Finding]:
    """Return the findings of `job`. Those of a target are reduced to what its parent must know."""
    if not job.parent_name:
        return job.findings
    return [
        attribute_to_parent(finding, job.parent_name, job.profile.name)
        for finding in job.findings
        if finding.level != "note" or finding.code == FindingCode.NOT_CHECKED
    ]


def _group_jobs_by_server(jobs: list[ProbeJob]) -> list[list[ProbeJob]]:
    """Return one queue for each server, sorted by model and then by descending timeout."""
    queues: dict[object, list[ProbeJob]] = {}
    for job in sorted(jobs, key=lambda job: (job.route.model, -job.route.probe_timeout)):
        url = job.route.check_url
        origin = urls.parse_origin(url)
        server_key: object = origin
        if origin and urls.is_loopback(url):
            server_key = origin[2]  # All loopback host names are aliases, so use only the port.
        queues.setdefault(server_key, []).append(job)
    return list(queues.values())


def _merge_findings(static_findings: list[Finding], live_findings: list[Finding]) -> list[Finding]:
    """Merge the static and live findings. A live error replaces a static finding with the same slot and code."""
    superseded = {
        (finding.profile, finding.slot, finding.code)
        for finding in filter_errors(live_findings)
        if finding not in static_findings
    }
    kept = [
        finding
        for finding in static_findings
        if (finding.profile, finding.slot, finding.code) not in superseded
    ]
    return list(dict.fromkeys([*kept, *live_findings]))


def _list_verified_lines(jobs: list[ProbeJob]) -> list[str]:
    """Return the distinct lines that describe what `jobs` verified.

    An auxiliary task is probed without tools, so its line is omitted if an agent's route to the
    same endpoint had a full check.
    """
    verified_jobs = [job for job in jobs if job.verified_line]
    agent_endpoints = {
        job.route.endpoint_identity
        for job in verified_jobs
        if job.route.runs_agent and job.full_check
    }
    lines = [
        job.verified_line
        for job in verified_jobs
        if job.route.runs_agent or job.route.endpoint_identity not in agent_endpoints
    ]
    return list(dict.fromkeys(lines))


def list_speeds(jobs: list[ProbeJob]) -> list[Speed]:
    return [job.speed for job in jobs if job.speed]


def _report_skipped_probe(route: Route) -> Finding:
    message = f"Skipped the server checks for {route.model} (--offline)."
    fix = build_fix(Operation.CHECK, profile=route.profile)
    return build_note(FindingCode.NOT_CHECKED, message, fix).with_location(
        route.profile, route.slot
    )


def _run_job(
    context: Context,
    servers: ServerRegistry,
    unapplied_actions: dict[tuple[str, str], DerivedModelSpec],
    job: ProbeJob,
) -> None:
    """Probe the route of `job`, and store the results in `job`."""
    route = job.route
    logging.getLogger(__name__).debug(
        "Probing profile %s, slot %s (full check: %s)", route.profile, route.slot, job.full_check
    )
    if route.slot.role == "other":
        job.findings = evaluate_other_endpoint(route, servers.probe_route(route, generate=False))
        return
    if blocker := _find_blocking_error(context, job):
        job.findings = [blocker.with_location(route.profile, route.slot)]
        return
    if action := unapplied_actions.get((route.check_url, route.model)):
        observation = servers.probe_route(
            replace(route, model=action.base.model), generate=job.full_check
        )
        model = observation.model and observation.model._replace(
            served_context_length=action.context_length
        )
        observation = replace(observation, model=model, served_context_length=action.context_length)
    else:
        base = job.profile.state.derived_from.get(route.model, "")
        observation = servers.probe_route(route, generate=job.full_check, base_model=base)
    observation = _apply_load_timeout(route, observation, servers.get_probe_timeout(route))
    job.findings = live.evaluate_route(job.profile, route, observation, full_check=job.full_check)
    job.verified_line = live.summarize_observation(route, observation)
    # A subagent has its parent's tools, so the target's own prompt does not predict its speed.
    if not job.parent_name and not filter_errors(job.findings):
        _add_speed_estimate(job, observation)


def _add_speed_estimate(job: ProbeJob, observation: Observation) -> None:
    """Store the predicted speed of the first turn, and its findings, in `job`."""
    turn = estimate_first_turn(job.profile, job.route, observation, job.prompt_assets)
    if not turn:
        return
    predicted = list(turn.iter_findings())
    findings = job.findings
    if any(finding.code == FindingCode.WAIT_TOO_SHORT for finding in predicted):
        findings = [finding for finding in findings if finding.code != FindingCode.LOAD_SLOW]
    job.findings = findings + predicted
    job.speed = turn.speed


def _run_queues_in_parallel(
    queues: list[list[ProbeJob]], run_job: Callable[[ProbeJob], None]
) -> None:
    """Run `queues` concurrently, and the jobs of each in order. Re-raise the first exception."""
    exceptions: list[BaseException] = []

    def run_queue(batch: list[list[ProbeJob]]) -> None:
        try:
            for queue in batch:
                for job in queue:
                    run_job(job)
        except Exception as exception:
            exceptions.append(exception)

    thread_count = min(len(queues), _MAX_THREADS)
    batches = [queues[index::_MAX_THREADS] for index in range(thread_count)]
    # Daemon threads, not a pool: Ctrl-C must not wait for a model to load.
    threads = [
        threading.Thread(target=run_queue, args=(batch,), daemon=True) for batch in batches[1:]
    ]
    for thread in threads:
        thread.start()
    run_queue(batches[0])
    for thread in threads:
        thread.join()
    if exceptions:
        raise exceptions[0]


def _apply_load_timeout(
    route: Route, observation: Observation, timeout_seconds: float
) -> Observation:
    """Return `observation`, with an error added if the load time exceeds `timeout_seconds`.

    A model is probed once, with the longest timeout of all profiles that use it. This applies
    the timeout of one route to that shared result.
    """
    load_seconds = observation.load_seconds
    if load_seconds <= timeout_seconds:
        return observation
    message = (
        f"{route.model} took {load_seconds:.1f} seconds to start (timeout: {timeout_seconds:g} s)."
    )
    fix = route.build_timeout_fix(round(_LOAD_TIMEOUT_FACTOR * load_seconds))
    timeout_error = build_error(FindingCode.MODEL_SILENT, message, fix)
    return replace(observation, failures=[*observation.failures, timeout_error], load_seconds=0)


def _find_blocking_error(context: Context, job: ProbeJob) -> Finding | None:
    """Return an error that makes the route of `job` unusable, or None.

    The static checks cannot prove these, since the runtime's environment may differ from ours.
    """
    route = job.route
    if route.misdirected_credentials:
        return route.build_key_leak_finding(route.misdirected_credentials[0])
    if not job.full_check or route.is_inactive or route.secret_source:
        return None
    if unset := VARIABLE_REFERENCE.search(route.check_url + route.model):
        message = f"The model cannot be reached while {unset[0]} is unset."
        return build_error(
            FindingCode.VARIABLE_UNSET,
            message,
            build_fix(Operation.CONFIG_SET, unset[1], profile=route.profile),
        )
    if route.resolution_errors:
        finding = route.resolution_errors[0]
        may_use_plugin = finding.level == "warning" and context.root.has_provider_plugins(
            job.profile
        )
        if not may_use_plugin:
            return replace(route.add_default_fix(finding), level="error")
    variables = route.built_in_provider.key_variables if route.built_in_provider else ()
    has_other_login = route.provider == "anthropic" or context.root.has_logins(job.profile)
    if variables and not route.api_key and not has_other_login:
        message = f"{route.provider} cannot be used without {variables[0]}."
        return build_error(
            FindingCode.KEY_MISSING,
            message,
            build_fix(Operation.CONFIG_SET, variables[0], profile=route.profile),
        )
    return None
