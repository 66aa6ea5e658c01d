"""Tests of `profman.usage.profile_usage`."""

import sqlite3
from contextlib import closing

import pytest

from tests.helpers.usage import TURNS, read_stats
from tests.support import get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("alter table messages rename finish_reason to ending", "messages.finish_reason"),
        ("drop table sessions", "sessions.id"),
        ("update messages set timestamp = '2027-01-05T10:00'", "timestamp"),
    ],
)
def test_unknown_schema_is_not_read_and_not_zero(pm, usage, statement, cause):
    usage.add_turns("truncated")
    with closing(sqlite3.connect(usage.database)) as connection, connection:
        connection.execute(statement)
    assert cause in get_finding_text(pm.stats("p"), "usage-not-read")
    assert read_stats(pm).turn_count is read_stats(pm).truncated_count is None


def test_corrupt_database_is_not_read(pm, usage):
    usage.database.write_text("Not a database. " * 100)
    assert get_finding_codes(pm.stats("p"), "warning") == ["usage-not-read"]


def test_unused_profile_has_no_turn_and_gets_no_database(pm, usage):
    usage.database.unlink()
    assert (read_stats(pm).turn_count, pm.stats("p").findings) == (0, [])
    assert not usage.database.exists()


def test_values_of_missing_log_are_none(pm, usage):
    usage.add_turn(TURNS["takeover"][0], None)
    stats = read_stats(pm)
    assert (stats.turn_count, stats.fallback_count, stats.median_first_token_seconds) == (
        1,
        None,
        None,
    )
    assert "lacks 1 of 1 turn" in get_finding_text(pm.stats("p"), "usage-not-read")
