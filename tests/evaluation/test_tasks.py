"""Tests of `profman.evaluation.tasks`."""

import random

import pytest

from profman.evaluation.tasks import is_looping


@pytest.mark.parametrize("seed", range(20))
def test_is_looping_distinguishes_repetition_from_long_text(seed):
    rng = random.Random(seed)
    tokens = [rng.choice(["so", "wait", "then", "the", "sum", "is"]) for _ in range(600)]
    passage = " ".join(tokens[: rng.randrange(1, 150)]) + " "
    assert not is_looping(" ".join(tokens))
    assert is_looping(" ".join(tokens) + (passage * 300)[: -rng.randrange(1, 50)])
