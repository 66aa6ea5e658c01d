"""Tests of `profman.cli.spinner`."""

from unittest.mock import Mock

import pytest

from profman.cli.output import settings
from profman.cli.spinner import Spinner


@pytest.fixture
def timer_class(monkeypatch):
    timer_class = Mock()
    monkeypatch.setattr("threading.Timer", timer_class)
    return timer_class


@pytest.mark.parametrize(
    ("is_terminal", "debug", "timer_count"), [(True, False, 1), (False, False, 0), (True, True, 0)]
)
def test_update_schedules_one_display_only_on_terminal_without_debug(
    monkeypatch, timer_class, is_terminal, debug, timer_count
):
    monkeypatch.setattr("sys.stderr", Mock(isatty=lambda: is_terminal))
    monkeypatch.setattr(settings, "debug", debug)
    spinner = Spinner()
    spinner.set_stage("Loading")
    spinner.set_stage("Probing")
    assert timer_class.return_value.start.call_count == timer_count


def test_spinner_displays_nothing_if_timer_fires_after_stop(monkeypatch, timer_class):
    live_class = Mock()
    monkeypatch.setattr("rich.live.Live", live_class)
    monkeypatch.setattr("sys.stderr", Mock(isatty=lambda: True))
    monkeypatch.setattr("threading.current_thread", lambda: timer_class.return_value)
    spinner = Spinner()
    spinner.set_stage("Loading")
    spinner.stop()
    _, start_display = timer_class.call_args.args
    start_display()
    live_class.assert_not_called()
