"""Tests of `profman.store.trash`."""

import sqlite3
from contextlib import closing

from profman.store import trash
from tests.fake_checkout import write_files


def test_list_directories_sorts_by_name_then_age_and_skips_hidden_files(root, monkeypatch):
    paths = []
    for name, nanoseconds in (("b", 1), ("a", 900), ("a", 1000)):
        monkeypatch.setattr(trash.time, "time_ns", lambda value=nanoseconds: value)
        paths.append(trash.generate_trash_path(root, name))
        paths[-1].mkdir(parents=True)
    (root.trash / ".gitignore").touch()
    assert trash.list_directories(root) == [paths[1], paths[2], paths[0]]
    assert [trash.parse_profile_name(path) for path in paths] == ["b", "a", "a"]


def test_describe_contents_counts_sessions_in_database(tmp_path):
    write_files(tmp_path, dict.fromkeys(("sessions/1.json", "memories/USER.md"), ""))
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        connection.executescript("create table sessions (id); insert into sessions values (1), (2)")
    assert trash.describe_contents(tmp_path) == "2 saved chats, 1 memory file, 0 skills"


def test_describe_contents_counts_transcripts_if_database_is_corrupt(tmp_path):
    paths = ("state.db", "sessions/1.json", "sessions/sessions.json")
    write_files(tmp_path, dict.fromkeys(paths, "not a database"))
    assert trash.describe_contents(tmp_path).startswith("1 saved chat,")
