"""A turn as Hermes's database and its log each record it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

FailureKind = Literal["truncated", "empty", "timeout", "error", "turn_limit"]
Outcome = Literal["completed", "interrupted", "unknown"] | FailureKind

# The reasons that profman derives. The others are the error codes of Hermes.
THINKING_ONLY = "thinking_only"
CONTEXT_FULL = "context_full"
CONNECTION_FAILED = "connection_failed"


class Failure(NamedTuple):
    """Why a model did not answer. A size is 0 if it was not recorded."""

    kind: FailureKind
    reason: str = ""
    completion_tokens: int = 0
    """The length at which the reply was truncated."""
    timeout_seconds: float = 0
    """How long the request waited before it timed out."""


@dataclass(slots=True)
class Attempt:
    """The logged requests of one turn to one model. A fallback takeover starts the next attempt."""

    model: str
    first_token_seconds: float | None = None
    prompt_tokens: int = 0
    """The size of the largest prompt."""
    completion_tokens: int = 0
    """The size of the longest reply."""
    truncated_tokens: int = 0
    """The length of the latest truncated reply."""
    has_thinking_only: bool = False
    """Whether any reply had thinking and no answer."""
    failure: Failure | None = None
    """The failure of the last request, if it failed."""


@dataclass(slots=True)
class LoggedTurn:
    """A turn in the log, with the Unix times of its first and its latest line."""

    start_time: float
    latest_time: float
    is_first_of_session: bool
    attempts: list[Attempt]
    is_interrupted: bool = False


@dataclass(slots=True)
class Turn:
    """One user message and what followed it. Times are Unix times."""

    start_time: float
    reply_time: float = 0
    """When the first reply was stored, or 0 if there is none."""
    outcome: Outcome = "unknown"
    failure: Failure | None = None
    thinking_bytes: int = 0
    """The size of the longest thinking of any reply."""
    tool_round_count: int = 0
    compression_count: int = 0
    attempts: list[Attempt] | None = None
    """None if the log does not have this turn."""

    def set_failure(self, failure: Failure) -> None:
        self.failure = failure
        self.outcome = failure.kind


@dataclass(slots=True)
class Session:
    """A conversation. `model` is the one that it used last."""

    id: str
    model: str
    owner: str
    """"main", "delegate", or the slot name of a team's target."""
    turns: list[Turn]
