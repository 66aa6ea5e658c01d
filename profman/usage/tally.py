"""Count turns by slot, model and time, in memory that does not grow with their number."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from profman.hermes.route import MAIN
from profman.usage.turns import Attempt, Failure, FailureKind, Session, Turn

_BYTES_PER_TOKEN = 4
_MIN_CHAINED_TOOL_ROUNDS = 2
_INTERVAL_SECONDS = 900
"""The resolution of the counts by time. In every time zone, a day starts at a multiple of it."""


class SlotKey(NamedTuple):
    """A model in a slot. `owner` is that of `Session`."""

    owner: str
    is_fallback: bool
    model: str

    @property
    def slot(self) -> str:
        if not self.is_fallback:
            return self.owner
        return "fallback" if self.owner == MAIN else f"{self.owner} fallback"


@dataclass
class Problem:
    """The failures of one kind and reason of one model."""

    latest: Failure
    latest_time: float = 0
    failed_count: int = 0
    takeover_count: int = 0
    """How often a fallback took the turn over instead."""


@dataclass
class SlotTally:
    """The turns that one model ended in one slot, and those that it lost to a fallback."""

    outcome_counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    latest_completed_time: float = 0
    logged_count: int = 0
    takeover_count: int = 0
    compression_count: int = 0
    chained_tool_turn_count: int = 0
    """The completed turns that had several rounds of tool calls."""
    first_token_seconds: Counter[float] = field(default_factory=Counter)
    thinking_tokens: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    prompt_tokens: Counter[int] = field(default_factory=Counter)
    completion_tokens: Counter[int] = field(default_factory=Counter)
    """The longest reply of each completed turn that is logged."""
    problems: dict[tuple[FailureKind, str], Problem] = field(default_factory=dict)

    @property
    def started_count(self) -> int:
        """The turns that the model ended or lost."""
        return sum(self.outcome_counts.values()) + self.takeover_count

    def add_turn(self, turn: Turn) -> None:
        self.outcome_counts[turn.outcome] += 1
        self.compression_count += turn.compression_count
        if turn.failure:
            self._add_failure(turn.failure, turn.start_time).failed_count += 1
        elif turn.outcome == "completed":
            if turn.start_time > self.latest_completed_time:
                self.latest_completed_time = turn.start_time
            self.thinking_tokens[turn.thinking_bytes // _BYTES_PER_TOKEN] += 1
            if turn.tool_round_count >= _MIN_CHAINED_TOOL_ROUNDS:
                self.chained_tool_turn_count += 1
            if turn.attempts and turn.attempts[-1].completion_tokens:
                self.completion_tokens[turn.attempts[-1].completion_tokens] += 1

    def add_attempt(self, attempt: Attempt) -> None:
        self.logged_count += 1
        if attempt.first_token_seconds is not None:
            self.first_token_seconds[attempt.first_token_seconds] += 1
        if attempt.prompt_tokens:
            self.prompt_tokens[attempt.prompt_tokens] += 1

    def add_takeover(self, attempt: Attempt, time: float) -> None:
        self.takeover_count += 1
        self._add_failure(attempt.failure or Failure("error"), time).takeover_count += 1

    def _add_failure(self, failure: Failure, time: float) -> Problem:
        problem = self.problems.setdefault((failure.kind, failure.reason), Problem(failure))
        if time >= problem.latest_time:
            problem.latest = failure
            problem.latest_time = time
        return problem


class Tally:
    """The turns of one profile since `start_time`. `change_times` must be in ascending order."""

    def __init__(self, start_time: float, change_times: list[float]) -> None:
        self._start_time = start_time
        self._change_times = change_times
        self.slots: dict[SlotKey, SlotTally] = defaultdict(SlotTally)
        self.unlogged_count = 0
        self.counts_by_time: dict[tuple[float, int, bool], int] = defaultdict(int)
        """The user's turns by the start of their interval, the number of changes before them, and
        whether they failed."""

    def add_sessions(self, sessions: Iterable[Session]) -> None:
        for session in sessions:
            session_key = SlotKey(session.owner, False, session.model)
            for turn in session.turns:
                if turn.start_time >= self._start_time:
                    self._add_turn(session_key, turn)

    def _add_turn(self, key: SlotKey, turn: Turn) -> None:
        if turn.attempts:
            key = self._add_attempts(key.owner, turn.attempts, turn.start_time)
        else:
            self.unlogged_count += 1
        self.slots[key].add_turn(turn)
        if key.owner == MAIN:
            interval_start = turn.start_time - turn.start_time % _INTERVAL_SECONDS
            change_count = bisect_right(self._change_times, turn.start_time)
            self.counts_by_time[interval_start, change_count, turn.failure is not None] += 1

    def _add_attempts(self, owner: str, attempts: list[Attempt], time: float) -> SlotKey:
        """Count each of `attempts` for its model, and return the key of the last one."""
        for index, attempt in enumerate(attempts):
            key = SlotKey(owner, index > 0, attempt.model)
            self.slots[key].add_attempt(attempt)
            if attempt is not attempts[-1]:
                self.slots[key].add_takeover(attempt, time)
        return key


def get_median[Value: (int, float)](counts: dict[Value, int]) -> Value | None:
    """Return the lower median of the values in `counts`, or None if there is none."""
    remaining_count = sum(counts.values()) / 2
    for value in sorted(counts):
        remaining_count -= counts[value]
        if remaining_count <= 0:
            return value
    return None
