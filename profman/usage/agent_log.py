"""Parse Hermes's `agent.log`, the only record of each request's timing and size, and of takeovers."""

import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from profman.usage.turns import (
    CONNECTION_FAILED,
    CONTEXT_FULL,
    THINKING_ONLY,
    Attempt,
    Failure,
    LoggedTurn,
)

LOG_FILE = Path("logs", "agent.log")

_BLOCK_BYTES = 1024 * 1024
# It starts with the line feed before the line, which is much quicker to search for than `^`.
_EVENT_LINE = re.compile(
    rb"\n(\d{4}-.{18}) \w+ \[([^]\n]+)\] [^:\n]+: (?:\[[^]\n]*\] ?)*"
    rb"((?:conversation turn:|API call (?:#|failed \()|Fallback activated:|Empty response"
    rb"|Turn ended: reason=interrupted|Thinking-only|Reasoning-only"
    rb"|(?:Stream|Non-streaming API call) stale)[^\r\n]*)"
)
_TURN_START = re.compile(
    r"conversation turn: session=\S+ model=(?P<model>.*?) provider=.*? history=(?P<history>\d+)\b"
)
_SIDE_TURN = re.compile(r" origin=\w+$")
_REPLY = re.compile(
    r"API call #\d+: model=(?P<model>.*?) provider=.*? in=(?P<prompt>\d+|\?) "
    r"out=(?P<completion>\d+|\?) (?:.* ttft=(?P<first_token>\d+\.?\d*)s)?"
)
_TRUNCATION = re.compile(
    r"API call #\d+ truncated: .*?out=(?P<completion>\d+) cap=(?P<limit>\d+|None)"
)
_ERROR = re.compile(r"API call failed .*?error_type=(?P<type>\w+)")
_STALE = re.compile(r".*? stale for \d+s \(threshold (?P<seconds>\d+)s\)")
_TAKEOVER = re.compile(r"Fallback activated: .*? → (?P<model>.*) \(.*\)$")
_EMPTY = re.compile(r"Empty response|(?P<thinking>Thinking-only|Reasoning-only)")
_INTERRUPTION = re.compile("Turn ended: reason=interrupted")
_REASON_BY_ERROR_TYPE = {
    "APIConnectionError": CONNECTION_FAILED,
    "AuthenticationError": "auth",
    "InternalServerError": "server_error",
    "NotFoundError": "model_not_found",
    "RateLimitError": "rate_limit",
}


class AgentLog:
    """The turns in the log files of the profile in `directory` that changed since `start_time`."""

    def __init__(self, directory: Path, start_time: float) -> None:
        self.turns_by_session: dict[str, list[LoggedTurn]] = {}
        self.unknown_line_count = 0
        """The number of lines about a request whose format is not known."""
        self._open_turns: dict[str, LoggedTurn] = {}
        self.read_error: OSError | None = None
        for path in _list_log_files(directory):
            try:
                if path.stat().st_mtime >= start_time:
                    self._read_file(path)
            except OSError as cause:
                self.read_error = cause

    def _read_file(self, path: Path) -> None:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                for fields in _EVENT_LINE.findall(b"\n" + block):
                    texts = [field.decode(errors="replace") for field in fields]
                    try:
                        self._add_event(*texts)
                    except ValueError:
                        self.unknown_line_count += 1

    def _add_event(self, local_time: str, session_id: str, message: str) -> None:
        """Apply one line to the open turn of its session. Raise `ValueError` for an unknown format."""
        time = datetime.fromisoformat(local_time).timestamp()
        if start := _TURN_START.match(message):
            turn = LoggedTurn(time, time, start["history"] == "0", [Attempt(start["model"])])
            self._open_turns[session_id] = turn
            if not _SIDE_TURN.search(message):
                self.turns_by_session.setdefault(session_id, []).append(turn)
            return
        if message.startswith("conversation turn:"):
            self._open_turns.pop(session_id, None)
        for pattern, apply_line in _HANDLERS:
            if match := pattern.match(message):
                # The start of the turn is missing if its file was rotated out.
                if open_turn := self._open_turns.get(session_id):
                    apply_line(open_turn, match, time - open_turn.latest_time)
                    open_turn.latest_time = time
                return
        raise ValueError("The line has an unknown format.")


def _list_log_files(directory: Path) -> list[Path]:
    """Return the log file and its numbered backups, oldest first."""
    current = directory / LOG_FILE
    backups = [
        path for path in current.parent.glob(f"{current.name}.*") if path.suffix[1:].isdecimal()
    ]
    backups.sort(key=lambda path: -int(path.suffix[1:]))
    return [path for path in (*backups, current) if path.is_file()]


def _apply_reply(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    attempt = turn.attempts[-1]
    if match["model"] != attempt.model:
        raise ValueError("The model changed without a known line for a takeover.")
    attempt.failure = None
    if match["first_token"] and attempt.first_token_seconds is None:
        attempt.first_token_seconds = float(match["first_token"])
    if match["prompt"] != "?":
        attempt.prompt_tokens = max(attempt.prompt_tokens, int(match["prompt"]))
        attempt.completion_tokens = max(attempt.completion_tokens, int(match["completion"]))


def _apply_truncation(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    completion_tokens = int(match["completion"])
    max_tokens = 0 if match["limit"] == "None" else int(match["limit"])
    attempt = turn.attempts[-1]
    # The logged limit is not sent if an `extra_body` has one, but then each retry is equally long.
    is_varying = attempt.truncated_tokens not in (0, completion_tokens)
    reason = CONTEXT_FULL if is_varying and completion_tokens < max_tokens else ""
    attempt.truncated_tokens = completion_tokens
    attempt.failure = Failure("truncated", reason, completion_tokens)


def _apply_error(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    attempt = turn.attempts[-1]
    reason = _REASON_BY_ERROR_TYPE.get(match["type"], "")
    # Hermes ends a stale request by closing its connection, which is then logged as an error.
    is_timed_out = attempt.failure is not None and attempt.failure.kind == "timeout"
    if is_timed_out and reason in (CONNECTION_FAILED, ""):
        return
    if "Timeout" in match["type"]:
        attempt.failure = Failure("timeout", timeout_seconds=elapsed_seconds)
    else:
        attempt.failure = Failure("error", reason)


def _apply_stale_timeout(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    turn.attempts[-1].failure = Failure("timeout", timeout_seconds=int(match["seconds"]))


def _apply_takeover(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    turn.attempts.append(Attempt(match["model"]))


def _apply_empty_reply(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    attempt = turn.attempts[-1]
    has_thinking = match["thinking"] or "reasoning but no" in match.string
    attempt.has_thinking_only = attempt.has_thinking_only or bool(has_thinking)
    attempt.failure = Failure("empty", THINKING_ONLY if attempt.has_thinking_only else "")


def _apply_interruption(turn: LoggedTurn, match: re.Match[str], elapsed_seconds: float) -> None:
    turn.is_interrupted = True


_HANDLERS: list[tuple[re.Pattern[str], Callable[[LoggedTurn, re.Match[str], float], None]]] = [
    (_REPLY, _apply_reply),
    (_TRUNCATION, _apply_truncation),
    (_ERROR, _apply_error),
    (_STALE, _apply_stale_timeout),
    (_TAKEOVER, _apply_takeover),
    (_EMPTY, _apply_empty_reply),
    (_INTERRUPTION, _apply_interruption),
]
