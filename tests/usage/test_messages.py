"""Tests of `profman.usage.messages`."""

import pytest

from tests.helpers.usage import TOOL_CALL, build_failed_reply, build_reply, read_stats

OUTCOME_FIELDS = ("truncated", "empty", "timeout", "error", "interrupted", "unknown")


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([build_reply()], []),
        ([build_reply("You are right | [really]")], []),
        ([build_reply("A summary after the turn limit", None)], []),
        ([build_reply(finish_reason="length")], ["truncated"]),
        ([build_reply("")], ["empty"]),
        ([build_reply(None)], ["empty"]),
        ([build_reply(finish_reason="interrupted")], ["interrupted"]),
        ([build_reply(finish_reason="content_filter")], ["error"]),
        ([build_reply(finish_reason="a_future_reason")], ["unknown"]),
        ([], ["unknown"]),
        ([TOOL_CALL], ["unknown"]),
        ([TOOL_CALL | {"finish_reason": "stop"}], ["unknown"]),
        ([build_failed_reply("timeout", "Request timed out | again")], ["timeout"]),
        ([build_failed_reply("timeout", "Connection error.")], ["error"]),
        ([build_failed_reply("Not a code\n", "")], ["unknown"]),
        ([build_reply("x", None, display_kind="failed_turn", display_metadata="{")], ["unknown"]),
        ([build_failed_reply("truncated", ""), build_reply("A cron report", None)], ["truncated"]),
    ],
)
def test_outcome_follows_last_reply(pm, usage, replies, expected):
    usage.add_turn(replies, None)
    stats = read_stats(pm)
    assert stats.turn_count == 1
    assert [name for name in OUTCOME_FIELDS if getattr(stats, f"{name}_count")] == expected


@pytest.mark.parametrize(
    ("columns", "turn_count", "truncated_count"),
    [
        ({"content": "[System: Your previous response was truncated"}, 1, 0),
        ({"content": "Hurry", "display_kind": "steer"}, 1, 0),
        ({"content": "Done", "display_kind": "process_complete"}, 1, 1),
        ({"content": "[IMPORTANT: Background process 1 ended"}, 1, 1),
        ({"content": "Continue from where you stopped"}, 2, 1),
        ({"content": "[PRIOR CONTEXT", "platform_message_id": "1"}, 2, 1),
    ],
)
def test_only_message_of_user_starts_turn(pm, usage, columns, turn_count, truncated_count):
    usage.add_turn(
        [build_reply(finish_reason="length"), {"role": "user", **columns}, build_reply()], None
    )
    stats = read_stats(pm)
    assert (stats.turn_count, stats.truncated_count) == (turn_count, truncated_count)
