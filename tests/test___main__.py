"""Tests of `profman.__main__`."""

import gc
from unittest.mock import Mock

import pytest

from profman import __main__ as entry_point


@pytest.fixture
def mock_gc(monkeypatch):
    """Replace `gc`, so that `main` does not reconfigure the test process."""
    mock = Mock(spec=gc)
    monkeypatch.setattr(entry_point, "gc", mock)
    return mock


def test_main_raises_gc_threshold_before_running_cli(mock_gc, monkeypatch):
    thresholds = []
    monkeypatch.setattr(
        entry_point, "run_process", lambda: thresholds.extend(mock_gc.set_threshold.call_args.args)
    )
    entry_point.main()
    assert thresholds[0] > gc.get_threshold()[0]


def test_main_propagates_exit_code_and_freezes_gc(mock_gc, monkeypatch):
    monkeypatch.setattr(entry_point, "run_process", Mock(side_effect=SystemExit(3)))
    with pytest.raises(SystemExit) as caught:
        entry_point.main()
    assert caught.value.code == 3
    mock_gc.freeze.assert_called_once_with()
