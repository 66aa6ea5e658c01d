"""Tests of `profman.usage.transcript`."""

from tests.helpers.usage import build_reply, read_stats

SUMMARY = {"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY]"}


def test_copies_of_compression_are_not_counted(pm, usage):
    question = usage.add_message(role="user", content="Why?")
    reply = usage.add_message(**build_reply(finish_reason="length"))
    usage.time += 5
    usage.add_message(role="user", content="And now?")
    for row in (SUMMARY, question, reply | {"timestamp": usage.time}):
        usage.add_message(**row)
    stats = read_stats(pm)
    counts = (stats.turn_count, stats.truncated_count, stats.unknown_count, stats.compression_count)
    assert counts == (2, 1, 1, 1)


def test_copies_without_uid_are_recognized_by_their_timestamps(pm, usage):
    question = {"role": "user", "content": "Why?", "message_uid": None}
    reply = build_reply(message_uid=None)
    for seconds, row in [(0, question), (1, reply), (5, question), (5.000001, reply)]:
        usage.add_message(**row, timestamp=usage.time + seconds)
    assert read_stats(pm).turn_count == 1


def test_branch_does_not_count_turns_of_parent(pm, usage):
    rows = [usage.add_message(role="user", content="Why?"), usage.add_message(**build_reply())]
    usage.start_session(parent_session_id=usage.session_id)
    for row in rows:
        usage.add_message(**row | {"message_uid": None})
    usage.time += 5
    usage.add_turns("good")
    assert read_stats(pm).turn_count == 2
