"""Tests of `profman.evaluation.scores`."""

import pytest

from profman.evaluation.sampler import Sample
from profman.evaluation.scores import Candidate, is_significantly_better, rank_candidates


def create_candidate(passed=0, runs=0, name="c", **fields):
    return Candidate(name=name, model="m", passed=passed, runs=runs, **fields)


@pytest.mark.parametrize(
    ("first_passed", "second_passed", "runs", "expected"),
    [(4, 0, 4, True), (3, 0, 3, False), (0, 4, 4, False), (0, 0, 0, False)],
)
def test_significance_is_two_sided_and_requires_higher_score(
    first_passed, second_passed, runs, expected
):
    first, second = create_candidate(first_passed, runs), create_candidate(second_passed, runs)
    assert is_significantly_better(first, second) == expected


def test_rank_candidates_orders_by_completeness_pass_rate_and_duration():
    expected = [
        create_candidate(2, 2, complete=True, seconds=5),
        create_candidate(2, 2, complete=True, seconds=9),
        create_candidate(1, 2, complete=True, seconds=1),
        create_candidate(1, 1),
    ]
    assert rank_candidates(expected[::-1]) == expected


def test_record_samples_excludes_untimed_samples_from_means():
    candidate = create_candidate()
    candidate.record_samples(
        [("a", Sample("passed", thinking_tokens=10, seconds=4)), ("a", Sample("blank"))]
    )
    assert (candidate.pass_rate, candidate.seconds, candidate.thinking_tokens) == (0.5, 4, 10)
