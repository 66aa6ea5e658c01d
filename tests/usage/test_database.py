"""Tests of `profman.usage.database`."""

import sqlite3
import time
from contextlib import closing

from profman import TaskStats
from profman.usage import database
from tests.helpers.usage import read_stats


def test_sessions_of_all_batches_are_counted(pm, usage, monkeypatch):
    monkeypatch.setattr(database, "_SESSIONS_PER_BATCH", 2)
    for _ in range(5):
        usage.add_turns("good")
        usage.start_session()
    assert read_stats(pm).turn_count == 5


def test_database_is_read_during_write_and_left_unchanged(pm, usage):
    usage.add_turns("good")
    with closing(sqlite3.connect(usage.database, isolation_level=None)) as writer:
        writer.execute("pragma journal_mode = wal")
        usage.add_turns("good")
        writer.execute("begin immediate")
        writer.execute("delete from messages")
        content = usage.database.read_bytes()
        assert read_stats(pm).turn_count == 2
        assert usage.database.read_bytes() == content


def test_requests_of_auxiliary_tasks_are_summed(pm, usage):
    for task, last_seen in [("", time.time()), *[("compression", time.time())] * 2, ("vision", 1)]:
        usage.insert_row(
            "session_model_usage", model="m", task=task, api_call_count=2, last_seen=last_seen
        )
    assert read_stats(pm).tasks == [TaskStats("compression", "m", 4)]


def test_invalid_utf8_in_message_does_not_prevent_counting(pm, usage):
    usage.add_turns("good")
    with closing(sqlite3.connect(usage.database)) as connection, connection:
        connection.execute(
            "update messages set content = cast(x'5b53797374656dff' as text) where id = 1"
        )
    assert read_stats(pm).turn_count == 1


def test_delegated_session_that_inherits_source_is_not_counted_as_turn(pm, usage):
    usage.start_session("cli", "parent", model_config='{"_delegate_from": "parent"}')
    usage.add_turns("good")
    assert [slot.slot for slot in read_stats(pm).slots] == ["delegate"]
