"""Tests of `profman.cli.commands.tune`."""

from unittest.mock import Mock

import pytest

from profman.evaluation.tune import Calibration, Measurement


def set_calibration(monkeypatch, measurement, **fields):
    calibration = Calibration(tasks=[measurement], traps=[], timeout=300, **fields)
    monkeypatch.setattr("profman.evaluation.tune.tune_profile", Mock(return_value=calibration))


@pytest.mark.parametrize("is_applied", [False, True])
def test_tune_suggests_apply_only_if_not_applied(cli, monkeypatch, is_applied):
    set_calibration(
        monkeypatch,
        Measurement("sum", 900, 1, "passed"),
        max_tokens=2048,
        verdict="disciplined",
        applied=is_applied,
    )
    stdout = cli("tune", "p").out
    assert "Recommended: max_tokens 2,048, timeout 300." in stdout
    assert ("--apply" in stdout) != is_applied


def test_tune_prints_failures_without_recommendation_if_replies_are_empty(cli, monkeypatch):
    set_calibration(
        monkeypatch,
        Measurement("sum", 0, 1, "blank", runs=2, failures=2),
        max_tokens=None,
        verdict="replace",
    )
    stdout = cli("tune", "p").out
    assert "blank (2 of 2 runs failed)" in stdout
    assert "Recommended" not in stdout
