"""`stats`: report what happened in the real use of profiles."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, create_error
from profman.formats.durations import parse_duration
from profman.hermes.route import MAIN
from profman.pipeline.context import Context, Names, feature, to_name_list
from profman.store import history
from profman.usage.problems import assess_problems, check_first_tokens
from profman.usage.profile_usage import ProfileUsage, read_profile_usage
from profman.usage.results import ChangeStats, DayStats, ProfileStats, SlotStats, Stats, TaskStats
from profman.usage.tally import SlotKey, SlotTally, get_median

DEFAULT_PERIOD = "7d"
_EARLIEST_TIME = 86_400
"""A day after the epoch, since Windows cannot convert an earlier time to local time."""


@feature
def collect_stats(context: Context, names: Names, *, since: str = DEFAULT_PERIOD) -> Stats:
    """Count the turns that Hermes recorded for profiles, and suggest a fix for each problem.

    Args:
        names: Profile names or glob patterns.
        since: The start of the period: a duration such as `12h` or `30d`, a date or time in
            ISO 8601, or `all`.

    Returns:
        The counts of each profile. Each problem, and all that could not be read, is a finding.

    Raises:
        ProfmanError: `profile-missing` if a profile does not exist; `value-invalid` if `since` is
            invalid or in the future.
    """
    start_time = parse_start_time(since)
    root = context.root
    profiles = list(map(root.read_profile, root.select_profiles(to_name_list(names))))
    start = datetime.fromtimestamp(start_time).astimezone()
    result = Stats(since=start.isoformat(timespec="seconds"), profiles=[])
    records = history.read_records(root)
    for profile in profiles:
        usage = read_profile_usage(root, profile, start_time, records)
        result.profiles.append(_summarize_profile(usage))
        findings = list(usage.findings)
        try:
            findings += [assessment.finding for assessment in assess_problems(usage)]
            findings += check_first_tokens(usage)
        except ProfmanError as failure:  # the config cannot be parsed
            findings += [finding.downgrade_to_warning() for finding in failure.findings]
        result.findings += [finding.with_location(profile.name) for finding in findings]
    return result


def parse_start_time(since: str) -> float:
    """Return the Unix time that `since` names. Raise `value-invalid` if it names none."""
    text = str(since).strip()
    start_time = None
    if text.lower() == "all":
        start_time = 0.0
    elif re.match(r"\d{4}-", text):
        with suppress(ValueError, OSError, OverflowError):
            start_time = datetime.fromisoformat(text).timestamp()
    # A bare number is rejected, because it could mean days or seconds.
    elif text[-1:].isalpha() and (seconds := parse_duration(text)):
        start_time = time.time() - seconds
    if start_time is None or start_time > time.time():
        problem = "is not a duration or a date" if start_time is None else "is in the future"
        fix = "Give a duration such as 12h or 30d, a past date such as 2027-01-05, or all."
        raise create_error(FindingCode.VALUE_INVALID, f"The start {text!r} {problem}.", fix)
    return max(start_time, _EARLIEST_TIME)


def _summarize_profile(usage: ProfileUsage) -> ProfileStats:
    if not usage.is_read:
        return ProfileStats(name=usage.profile.name)
    tally = usage.tally
    user_tallies = {key: counts for key, counts in tally.slots.items() if key.owner == MAIN}
    first_tallies = [counts for key, counts in user_tallies.items() if not key.is_fallback]
    stats = ProfileStats(
        name=usage.profile.name, **_sum_tallies(user_tallies.values(), first_tallies)
    )
    for key in sorted(tally.slots, key=lambda key: (key.owner != MAIN, key)):
        stats.slots.append(_summarize_slot(usage, key))
    if usage.task_requests is not None:
        stats.tasks = [TaskStats(*row) for row in usage.task_requests]
    stats.changes = [
        ChangeStats(record.number, record.time, record.summary) for record in usage.records
    ]
    days: dict[str, DayStats] = {}
    for (interval_start, change_count, is_failure), count in sorted(tally.counts_by_time.items()):
        day = date.fromtimestamp(interval_start).isoformat()
        periods: list[DayStats | ChangeStats] = [days.setdefault(day, DayStats(day))]
        if change_count:
            periods.append(stats.changes[change_count - 1])
        for period in periods:
            period.turn_count += count
            if is_failure:
                period.failure_count += count
    stats.days = list(days.values())
    return stats


def _summarize_slot(usage: ProfileUsage, key: SlotKey) -> SlotStats:
    tally = usage.tally.slots[key]
    context_length = None
    with suppress(ProfmanError):  # `collect_stats` reports a config that cannot be parsed
        if selection := usage.find_route(key):
            _, route = selection
            context_length = route.context
    return SlotStats(
        slot=str(key.slot),
        model=key.model,
        max_first_token_seconds=max(tally.first_token_seconds, default=None),
        median_thinking_tokens=get_median(tally.thinking_tokens),
        max_thinking_tokens=max(tally.thinking_tokens, default=None),
        median_prompt_tokens=get_median(tally.prompt_tokens),
        max_prompt_tokens=max(tally.prompt_tokens, default=None),
        context=context_length,
        **_sum_tallies([tally], [tally]),
    )


def _sum_tallies(tallies: Iterable[SlotTally], first_tallies: list[SlotTally]) -> dict[str, Any]:
    """Return the fields of `TurnStats` for the turns in `tallies`, which started in `first_tallies`."""
    logged_count = sum(tally.logged_count for tally in first_tallies)
    takeover_count = sum(tally.takeover_count for tally in first_tallies)
    outcome_counts: Counter[str] = Counter()
    first_token_seconds: Counter[float] = Counter()
    compression_count = 0
    for tally in tallies:
        outcome_counts.update(tally.outcome_counts)
        first_token_seconds.update(tally.first_token_seconds)
        compression_count += tally.compression_count
    turn_count = outcome_counts.total()
    return {
        "turn_count": turn_count,
        "truncated_count": outcome_counts["truncated"],
        "empty_count": outcome_counts["empty"],
        "timeout_count": outcome_counts["timeout"],
        "error_count": outcome_counts["error"],
        "turn_limit_count": outcome_counts["turn_limit"],
        "interrupted_count": outcome_counts["interrupted"],
        "unknown_count": outcome_counts["unknown"],
        "compression_count": compression_count,
        "logged_count": logged_count,
        "fallback_count": takeover_count if logged_count or not turn_count else None,
        "median_first_token_seconds": get_median(first_token_seconds),
    }
