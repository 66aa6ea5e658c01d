"""Tests of `profman.pipeline.progress`."""

from unittest.mock import Mock

from profman.pipeline.progress import ProgressEstimator


def test_progress_estimator_returns_no_estimate_in_first_stage():
    assert ProgressEstimator(5).start_stage("Loading") == "Loading"


def test_progress_estimator_weights_stages_by_reply_count(monkeypatch):
    monkeypatch.setattr(
        "profman.pipeline.progress.time", Mock(monotonic=Mock(side_effect=[100, 110]))
    )
    estimator = ProgressEstimator(5)
    estimator.start_stage("Loading", reply_count=2)
    assert estimator.start_stage("Probing") == "Probing (about 15 seconds left)"
