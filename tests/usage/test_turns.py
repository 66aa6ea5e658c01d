"""Tests of `profman.usage.turns`."""

from profman.usage.turns import Failure, Turn


def test_set_failure_sets_outcome():
    turn = Turn(0)
    turn.set_failure(Failure("timeout"))
    assert (turn.outcome, turn.failure) == ("timeout", Failure("timeout"))
