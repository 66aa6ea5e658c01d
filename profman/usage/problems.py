"""Turn the recorded failures of a profile into findings, and tell open ones from past ones."""

from collections.abc import Iterator
from typing import NamedTuple

from profman.checks.speed import SLOW_TURN_SECONDS
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note, build_warning
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.formats.text import format_count, format_duration
from profman.hermes.route import MAIN
from profman.usage import past_settings
from profman.usage.profile_usage import ProfileUsage
from profman.usage.remedies import Incident, Remedy, choose_remedy
from profman.usage.tally import Problem, SlotKey, SlotTally, get_median
from profman.usage.turns import FailureKind

_CODE_AND_VERB: dict[FailureKind, tuple[FindingCode, str]] = {
    "truncated": (FindingCode.TURNS_TRUNCATED, "was truncated"),
    "empty": (FindingCode.TURNS_EMPTY, "gave an empty reply"),
    "timeout": (FindingCode.TURNS_TIMED_OUT, "timed out"),
    "error": (FindingCode.TURNS_FAILED, "failed"),
    "turn_limit": (FindingCode.MAX_TURNS, "reached max_turns"),
}


class Assessment(NamedTuple):
    """One problem of a model. `remedy` is None if the profile has changed since, to end it."""

    key: SlotKey
    kind: FailureKind
    turn_count: int
    finding: Finding
    remedy: Remedy | None


def assess_problems(usage: ProfileUsage) -> list[Assessment]:
    """Return an assessment of each problem in `usage`, the most frequent first."""
    assessments = [
        _assess_problem(usage, key, problem)
        for key, tally in usage.tally.slots.items()
        for problem in tally.problems.values()
    ]
    return sorted(assessments, key=lambda assessment: -assessment.turn_count)


def check_first_tokens(usage: ProfileUsage) -> Iterator[Finding]:
    """Yield a warning if the current main model is usually slow to send its first token."""
    route = usage.profile.routes[MAIN]
    tally = usage.tally.slots.get(SlotKey(MAIN, False, route.model), SlotTally())
    median_seconds = get_median(tally.first_token_seconds) or 0
    if median_seconds > SLOW_TURN_SECONDS and not route.may_charge:
        duration = format_duration(median_seconds)
        message = f"Half of the first tokens of {route.model} took {duration} or more."
        fix = build_fix(Operation.WARM, profile=route.profile)
        yield build_warning(FindingCode.FIRST_TURN_SLOW, message, fix)


def _assess_problem(usage: ProfileUsage, key: SlotKey, problem: Problem) -> Assessment:
    tally = usage.tally.slots[key]
    code, verb = _CODE_AND_VERB[problem.latest.kind]
    turn_count = problem.failed_count + problem.takeover_count
    message = f"{key.model} {verb} in {turn_count:,} of {format_count(tally.started_count, 'turn')}"
    if problem.takeover_count:
        message += f", of which a fallback took over {problem.takeover_count:,}"
    incident = _build_incident(usage, key, problem)
    remedy = choose_remedy(incident) if incident else None
    if not remedy:
        finding = build_note(code, f"{message}. The profile does not select that model now.")
    elif remedy.is_obsolete:
        finding = build_note(code, f"{message}. Its settings or its server have changed since.")
        remedy = None
    else:
        finding = build_warning(code, f"{message}. {remedy.explanation}", remedy.fix)
    finding = finding.with_location(usage.profile.name, key.slot)
    return Assessment(key, problem.latest.kind, turn_count, finding, remedy)


def _build_incident(usage: ProfileUsage, key: SlotKey, problem: Problem) -> Incident | None:
    """Return `problem` with its settings then and now, or None if no route has its model now."""
    selection = usage.find_route(key)
    if not selection:
        return None
    profile, route = selection
    time = problem.latest_time
    records = past_settings.select_records(usage.root, profile, usage.all_records, time)
    previous_profile = past_settings.revert_records(usage.root, profile, records)
    try:
        previous_route = previous_profile.routes.get(route.slot, route)
    except ProfmanError:  # one of the records repaired a config that could not be parsed
        previous_profile, previous_route = selection
    is_edited = past_settings.is_edited_by_hand(profile, records, time)
    tally = usage.tally.slots[key]
    return Incident(problem, tally, profile, route, previous_profile, previous_route, is_edited)
