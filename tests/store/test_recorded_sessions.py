"""Tests of `profman.store.recorded_sessions`."""

from profman.store.recorded_sessions import read_latest_session
from tests.helpers.sessions import record_session


def test_latest_session_excludes_children_and_other_interfaces(tmp_path):
    record_session(tmp_path, model="old", started_at=1)
    record_session(tmp_path, model="new", started_at=2, created_source="oneshot")
    record_session(tmp_path, model="child", started_at=3, parent_session_id="x")
    record_session(tmp_path, model="bot", started_at=4, created_source="telegram")
    assert read_latest_session(tmp_path).model == "new"
    assert read_latest_session(tmp_path, ["cli"]).model == "old"
    assert read_latest_session(tmp_path, ["tui"]) is None


def test_unknown_tool_format_gives_no_session(tmp_path):
    record_session(tmp_path, model="m", tools=["terminal"])
    assert read_latest_session(tmp_path) is None


def test_corrupt_database_gives_no_session(tmp_path):
    (tmp_path / "state.db").write_text("not a database")
    assert read_latest_session(tmp_path) is None
