"""Tests of `profman.cli.commands.compare`."""

from unittest.mock import Mock

import pytest

from profman.evaluation.compare import Comparison
from profman.evaluation.scores import Candidate


def test_compare_rejects_zero_samples_before_any_request(cli, liam, ollama):
    result = cli("compare", "liam", "--model", "roomy", "--samples", 0)
    assert result.code == 2
    assert "--samples" in result.err
    assert not ollama.requests


@pytest.mark.parametrize(
    ("pass_count", "is_clear", "expected"),
    [
        (1, True, "b is better"),
        (5, False, "not statistically significant"),
        (6, False, "b and a passed equally often"),
    ],
)
def test_compare_prints_verdict_according_to_score_difference(
    cli, monkeypatch, pass_count, is_clear, expected
):
    candidates = [
        Candidate(name=name, model="m", passed=passed, runs=6, complete=True)
        for name, passed in (("b", 6), ("a", pass_count))
    ]
    comparison = Comparison(profile="a", candidates=candidates, clear=is_clear)
    monkeypatch.setattr(
        "profman.evaluation.compare.compare_candidates", Mock(return_value=comparison)
    )
    assert expected in cli("compare", "a", "--with", "b").out
