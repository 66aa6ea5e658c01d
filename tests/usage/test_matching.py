"""Tests of `profman.usage.matching`."""

import pytest

from tests.helpers.usage import TURNS, build_error_line, build_reply, read_stats


@pytest.mark.parametrize("log_offset", [0, -5 * 3600, 5.75 * 3600])
def test_log_tells_timeout_from_server_that_is_down_in_any_time_zone(pm, usage, log_offset):
    usage.log_offset = log_offset
    usage.add_turns("timeout", "good", "down", "timeout", "takeover")
    stats = read_stats(pm)
    counts = (stats.timeout_count, stats.error_count, stats.fallback_count, stats.logged_count)
    assert counts == (2, 1, 1, 5)


def test_turns_that_log_lacks_take_no_other_turn(pm, usage):
    usage.add_turn(TURNS["good"][0], None)
    usage.history_length = 0
    usage.add_turns("takeover")
    usage.add_turn(TURNS["good"][0], None)
    turn_counts = [(slot.model, slot.turn_count) for slot in read_stats(pm).slots]
    assert turn_counts == [("m", 2), ("spare", 1)]


def test_log_supplies_failure_of_turn_without_reply(pm, usage):
    usage.add_turn([], [build_error_line("APITimeoutError")])
    usage.add_turn([], [build_error_line("InternalServerError")])
    usage.add_turns("good")
    stats = read_stats(pm)
    assert (stats.timeout_count, stats.error_count, stats.unknown_count) == (1, 1, 0)


def test_log_tells_interruption_from_unknown_outcome(pm, usage):
    reply = build_reply("Not processed.", None, display_kind="failed_turn")
    usage.add_turn([reply], ["Turn ended: reason=interrupted_during_api_call model=m"])
    assert read_stats(pm).interrupted_count == 1
