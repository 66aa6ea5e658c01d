"""The result types of `Profman.stats`. A value that was not read is None, never 0."""

from dataclasses import dataclass, field

from profman.findings import Report


@dataclass(kw_only=True)
class TurnStats:
    """Counts of turns. A turn is one message of the user, and has exactly one outcome.

    Attributes:
        turn_count: All turns, including those that completed.
        truncated_count: The turns whose last reply ended at a token limit.
        empty_count: The turns that ended without an answer and without an error.
        timeout_count: The turns that ended because a request timed out.
        error_count: The turns that ended with any other error.
        turn_limit_count: The turns that Hermes stopped at `max_turns`.
        interrupted_count: The turns that the user stopped.
        unknown_count: The turns for which Hermes recorded no outcome that profman knows.
        compression_count: How often the conversation was compressed.
        logged_count: The turns that are in Hermes's log. The fields below it cover only those.
        fallback_count: The turns that a fallback took over.
        median_first_token_seconds: The median time from a turn's first request to its first token.
    """

    turn_count: int | None = None
    truncated_count: int | None = None
    empty_count: int | None = None
    timeout_count: int | None = None
    error_count: int | None = None
    turn_limit_count: int | None = None
    interrupted_count: int | None = None
    unknown_count: int | None = None
    compression_count: int | None = None
    logged_count: int | None = None
    fallback_count: int | None = None
    median_first_token_seconds: float | None = None


@dataclass(kw_only=True)
class SlotStats(TurnStats):
    """The turns that one model ended in one slot. `fallback_count` are those that it lost.

    Attributes:
        slot: "main", "fallback", "delegate" or "delegate to NAME"; the last two also with the
            suffix " fallback".
        median_thinking_tokens: The median of the longest thinking of each completed turn,
            estimated from the length of its text.
        median_prompt_tokens: The median of the largest prompt of each logged turn.
        context: The context length that the profile now configures for this model.
    """

    slot: str
    model: str
    max_first_token_seconds: float | None = None
    median_thinking_tokens: int | None = None
    max_thinking_tokens: int | None = None
    median_prompt_tokens: int | None = None
    max_prompt_tokens: int | None = None
    context: int | None = None


@dataclass
class TaskStats:
    """The requests of one auxiliary task to one model."""

    task: str
    model: str
    request_count: int


@dataclass
class DayStats:
    """The turns of one local day, and how many ended with any kind of failure."""

    date: str
    turn_count: int = 0
    failure_count: int = 0


@dataclass
class ChangeStats:
    """A record of the history, with the turns between it and the next one."""

    number: int
    time: str
    summary: str
    turn_count: int = 0
    failure_count: int = 0


@dataclass(kw_only=True)
class ProfileStats(TurnStats):
    """The turns of one profile. Those of its delegate are only in `slots`."""

    name: str
    slots: list[SlotStats] = field(default_factory=list)
    tasks: list[TaskStats] | None = None
    days: list[DayStats] = field(default_factory=list)
    """The days that have a turn, oldest first."""
    changes: list[ChangeStats] = field(default_factory=list)


@dataclass(kw_only=True)
class Stats(Report):
    """The result of `Profman.stats`. `since` is the start of the period, in ISO 8601."""

    since: str
    profiles: list[ProfileStats]
