"""Match the turns in Hermes's database with those in its log."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import attrgetter

from profman.usage.agent_log import AgentLog
from profman.usage.database import SessionDatabase
from profman.usage.turns import CONNECTION_FAILED, LoggedTurn, Session, Turn

_TIME_ZONE_STEP_SECONDS = 900
_MAX_START_DELAY_SECONDS = 60
"""How long after storing a user's message Hermes may log the start of its turn."""


def iter_matched_sessions(
    database: SessionDatabase,
    sessions: Iterable[Session],
    log: AgentLog,
    target_logs: dict[str, AgentLog],
) -> Iterator[Session]:
    """Yield `sessions`, which are from `database`, with what `log` adds to their turns.

    A task that ran on a team's target is in that profile's log. `target_logs` has those by slot name.
    """
    log_offset = _measure_log_offset(database, log)
    for session in sessions:
        logged_turns = log.turns_by_session.get(session.id)
        for slot, target_log in target_logs.items():
            if session.id in target_log.turns_by_session:
                session.owner = slot
                logged_turns = target_log.turns_by_session[session.id]
        if logged_turns:
            _match_turns(session.turns, logged_turns, log_offset)
        yield session


def _measure_log_offset(database: SessionDatabase, log: AgentLog) -> float:
    """Return the seconds by which the log's times are ahead, as for a Hermes in another time zone."""
    for session_id, logged_turns in reversed(log.turns_by_session.items()):
        first_turn = logged_turns[0]
        if first_turn.is_first_of_session and (stored_time := database.read_start_time(session_id)):
            step_count = round((first_turn.start_time - stored_time) / _TIME_ZONE_STEP_SECONDS)
            return step_count * _TIME_ZONE_STEP_SECONDS
    return 0


def _match_turns(turns: list[Turn], logged_turns: list[LoggedTurn], log_offset: float) -> None:
    """Give each turn the attempts of the logged turn that was running when it got a reply."""
    next_index = 0
    get_start_time = attrgetter("start_time")
    for turn in turns:
        time = (turn.reply_time or turn.start_time) + log_offset
        index = max(bisect_right(logged_turns, time, key=get_start_time) - 1, next_index)
        if index == len(logged_turns):
            return
        max_delay = 0 if turn.reply_time else _MAX_START_DELAY_SECONDS
        if logged_turns[index].start_time <= time + max_delay:
            _add_logged_turn(turn, logged_turns[index])
            next_index = index + 1


def _add_logged_turn(turn: Turn, logged_turn: LoggedTurn) -> None:
    """Give `turn` the logged attempts, and the logged outcome where that is more specific."""
    turn.attempts = logged_turn.attempts
    if logged_turn.is_interrupted and turn.outcome == "unknown":
        turn.outcome = "interrupted"
    stored = turn.failure
    logged = turn.attempts[-1].failure
    if not logged:
        return
    if not stored:
        is_more_specific = turn.outcome == "unknown"
    elif stored.reason == CONNECTION_FAILED:
        is_more_specific = logged.kind == "timeout"
    else:
        is_more_specific = logged.kind == stored.kind and not stored.reason
    if is_more_specific:
        turn.set_failure(logged)
