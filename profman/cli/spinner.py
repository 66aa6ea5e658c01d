"""A progress spinner that shows the current stage and its elapsed time."""

import sys
import threading
import time
from typing import Any

lazy from rich import console, live, spinner, text

from profman.cli.output import escape_text, settings
from profman.pipeline.progress import ProgressUpdate

_DISPLAY_DELAY_SECONDS = 0.4


class Spinner:
    """A progress spinner on stderr, shown after a delay on a terminal unless `--debug` is set."""

    def __init__(self) -> None:
        self._stage = ""
        self._start_time = 0.0
        self._timer: threading.Timer | None = None
        self._live: Any = None
        self._lock = threading.Lock()

    def set_stage(self, stage: str) -> None:
        with self._lock:
            self._stage = stage
            if not isinstance(stage, ProgressUpdate):
                self._start_time = time.monotonic()
            if self._timer is None and sys.stderr.isatty() and not settings.debug:
                self._timer = threading.Timer(_DISPLAY_DELAY_SECONDS, self._start_display)
                self._timer.daemon = True
                self._timer.start()

    def stop(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._live:
                self._live.stop()
            self._timer = None
            self._live = None

    def _start_display(self) -> None:
        frames = spinner.Spinner("dots")

        def render_frame() -> spinner.Spinner:
            elapsed = time.monotonic() - self._start_time
            frames.update(text=text.Text(f"{escape_text(self._stage)} ({elapsed:.0f} s)"))
            return frames

        with self._lock:
            if self._timer is threading.current_thread():
                self._live = live.Live(
                    get_renderable=render_frame,
                    console=console.Console(stderr=True),
                    transient=True,
                    refresh_per_second=8,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()
