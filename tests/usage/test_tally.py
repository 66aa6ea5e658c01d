"""Tests of `profman.usage.tally`."""

import random
import statistics
from collections import Counter

import pytest

from profman.usage.tally import get_median
from tests.helpers.usage import TURNS, read_stats


@pytest.mark.parametrize("seed", range(5))
def test_random_turns_are_counted_exactly(pm, usage, seed):
    generator = random.Random(seed)
    kinds = generator.choices(list(TURNS), k=40)
    for kind in kinds:
        usage.add_turns(kind)
        if generator.random() < 0.3:
            usage.start_session()
    counts = Counter(kinds)
    stats = read_stats(pm)
    assert stats.turn_count == sum(day.turn_count for day in stats.days) == 40
    assert stats.turn_count == sum(slot.turn_count for slot in stats.slots)
    assert stats.truncated_count == counts["truncated"]
    assert stats.empty_count == counts["empty"] + counts["thinking"]
    assert stats.timeout_count == counts["timeout"]
    assert stats.error_count == counts["error"] + counts["down"]
    assert stats.fallback_count == counts["takeover"]


def test_turns_of_delegate_are_only_in_their_slots(pm, usage):
    usage.add_turns("good")
    usage.start_session("subagent", usage.session_id)
    usage.add_turns("truncated", "takeover")
    stats = read_stats(pm)
    assert (stats.turn_count, stats.truncated_count, stats.fallback_count) == (1, 0, 0)
    rows = [(slot.slot, slot.turn_count, slot.fallback_count) for slot in stats.slots]
    assert rows == [("main", 1, 0), ("delegate", 1, 1), ("delegate fallback", 1, 0)]


@pytest.mark.parametrize("size", range(1, 9))
def test_get_median_equals_lower_median(size):
    values = random.Random(size).choices(range(5), k=size)
    assert get_median(Counter(values)) == statistics.median_low(values)
