"""Report the progress of a long operation, and estimate its remaining time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from profman.formats.text import format_duration

_UPDATE_INTERVAL_SECONDS = 1


class ProgressEvent(str):
    """A stage description that is also printed when stderr is not a terminal."""


class ProgressUpdate(str):
    """A new description of the current stage, whose elapsed time continues."""


@contextmanager
def report_countdown(
    report_progress: Callable[[str], None], stage: str, expected_seconds: float | None
) -> Iterator[None]:
    """Report `stage` during the block, with its remaining time if `expected_seconds` is known."""
    if expected_seconds is None:
        report_progress(ProgressEvent(stage))
        yield
        return
    end_time = time.monotonic() + expected_seconds
    is_done = threading.Event()

    def report_updates() -> None:
        while not is_done.wait(_UPDATE_INTERVAL_SECONDS):
            remaining_seconds = end_time - time.monotonic()
            report_progress(ProgressUpdate(_format_countdown(stage, remaining_seconds)))

    report_progress(ProgressEvent(_format_countdown(stage, expected_seconds)))
    thread = threading.Thread(target=report_updates, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_done.set()
        thread.join()


def _format_countdown(stage: str, remaining_seconds: float) -> str:
    if remaining_seconds < 0:
        return f"{stage}: longer than expected"
    return f"{stage}: about {format_duration(remaining_seconds)} left"


class ProgressEstimator:
    """Estimates the remaining time from the number of model replies, which dominate the cost."""

    def __init__(self, reply_count: float) -> None:
        self._remaining_replies = reply_count
        self._completed_replies = 0.0
        self._start_time = time.monotonic()

    def start_stage(self, stage: str, reply_count: float = 1) -> ProgressEvent:
        """Start a stage of `reply_count` replies. Return `stage` with the estimate, if any."""
        if self._completed_replies:
            elapsed = time.monotonic() - self._start_time
            remaining_seconds = elapsed / self._completed_replies * self._remaining_replies
            stage += f" (about {format_duration(remaining_seconds)} left)"
        self._remaining_replies -= reply_count
        self._completed_replies += reply_count
        return ProgressEvent(stage)
