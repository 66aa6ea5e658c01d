"""Read and count the turns of one profile, and report what could not be read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
lazy import sqlite3

from profman.checks.team import format_target_slot
from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, build_note, build_warning
from profman.formats.text import format_count
from profman.hermes import delegation
from profman.hermes.route import DELEGATE, MAIN, Route
from profman.profile import Profile
from profman.store.hermes_database import DATABASE, open_database
from profman.store.history import Record
from profman.store.root import Root
from profman.usage.agent_log import LOG_FILE, AgentLog
from profman.usage.database import SessionDatabase, UnknownSchemaError
from profman.usage.matching import iter_matched_sessions
from profman.usage.past_settings import get_record_time, select_records
from profman.usage.tally import SlotKey, Tally


@dataclass
class ProfileUsage:
    """The recorded turns of `profile`."""

    root: Root
    profile: Profile
    targets: dict[str, Profile]
    """The profiles of its team, by slot name."""
    records: list[Record]
    """Its changes in the period, oldest first."""
    all_records: list[Record]
    tally: Tally
    is_read: bool = True
    task_requests: list[tuple[str, str, int]] | None = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """What could not be read."""

    def find_route(self, key: SlotKey) -> tuple[Profile, Route] | None:
        """Return the route that now runs the model of `key`, and the profile that defines it."""
        for profile, owner in self._iter_owners(key):
            for route in profile.routes.values():
                is_fallback = route.slot.role == "fallback"
                is_selectable = route.runs_agent and route.slot.role != "auxiliary"
                if is_selectable and (route.slot.owner, is_fallback, route.model) == (
                    owner,
                    *key[1:],
                ):
                    return profile, route
        return None

    def _iter_owners(self, key: SlotKey) -> Iterator[tuple[Profile, str]]:
        """Yield the profiles and the slots that may define the route of `key`, the likeliest first."""
        if key.owner in self.targets:
            yield self.targets[key.owner], MAIN
            return
        if key.owner == DELEGATE:
            yield self.profile, DELEGATE
            # Without the log, the task of a target looks like that of a delegate.
            yield from ((target, MAIN) for target in self.targets.values())
        yield self.profile, MAIN


def read_profile_usage(
    root: Root, profile: Profile, start_time: float, all_records: list[Record]
) -> ProfileUsage:
    """Return the usage of `profile` since `start_time`. `all_records` is the history of `root`."""
    records = select_records(root, profile, all_records, start_time)
    change_times = list(map(get_record_time, records))
    usage = ProfileUsage(root, profile, {}, records, all_records, Tally(start_time, change_times))
    if not (profile.path / DATABASE).exists():
        return usage
    usage.targets = _read_targets(root, profile)
    try:
        with open_database(profile.path) as connection:
            _count_turns(usage, SessionDatabase(connection), start_time)
    except (sqlite3.Error, UnknownSchemaError) as cause:
        findings = [_report_unread_database(profile, cause)]
        empty_tally = Tally(start_time, change_times)
        return replace(
            usage, tally=empty_tally, is_read=False, task_requests=None, findings=findings
        )
    return usage


def _count_turns(usage: ProfileUsage, database: SessionDatabase, start_time: float) -> None:
    # The logs are parsed while the first sessions are queried.
    with database.open_sessions(start_time) as sessions:
        log = AgentLog(usage.profile.path, start_time)
        target_logs = {
            slot: AgentLog(target.path, start_time) for slot, target in usage.targets.items()
        }
        usage.tally.add_sessions(iter_matched_sessions(database, sessions, log, target_logs))
    usage.task_requests = database.count_task_requests(start_time)
    usage.findings = _list_gaps(usage.tally, [log, *target_logs.values()])


def _read_targets(root: Root, profile: Profile) -> dict[str, Profile]:
    targets = {}
    with suppress(ProfmanError):  # `check` reports a config that cannot be read
        for name in filter(root.has_profile, delegation.list_target_profiles(profile.settings)):
            targets[format_target_slot(name)] = root.read_profile(name)
    return targets


def _report_unread_database(profile: Profile, cause: Exception) -> Finding:
    message = f"{profile.path / DATABASE} was not read, so no turn is counted: {cause}."
    fix = "Check that Hermes can open it, and that SQLite may create its lock files in that directory."
    if isinstance(cause, UnknownSchemaError):
        fix = "Upgrade profman."
    return build_warning(FindingCode.USAGE_NOT_READ, message, fix)


def _list_gaps(tally: Tally, logs: list[AgentLog]) -> list[Finding]:
    outcome_counts = [slot_tally.outcome_counts for slot_tally in tally.slots.values()]
    turn_count = sum(sum(counts.values()) for counts in outcome_counts)
    unknown_count = sum(counts.get("unknown", 0) for counts in outcome_counts)
    messages = [f"A log file was not read: {log.read_error}." for log in logs if log.read_error]
    if tally.unlogged_count:
        messages.append(
            f"{LOG_FILE} lacks {tally.unlogged_count:,} of {format_count(turn_count, 'turn')}, "
            "whose takeovers, first tokens and prompt sizes are therefore not read."
        )
    if unknown_line_count := sum(log.unknown_line_count for log in logs):
        line_count = format_count(unknown_line_count, "line")
        messages.append(f"Not read, because of an unknown format: {line_count} of {LOG_FILE}.")
    if unknown_count:
        messages.append(
            f"Hermes recorded no known outcome for {format_count(unknown_count, 'turn')}, "
            "which may have failed, been interrupted, or still be running."
        )
    return [build_note(FindingCode.USAGE_NOT_READ, message) for message in messages]
