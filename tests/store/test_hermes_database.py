"""Tests of `profman.store.hermes_database`."""

import sqlite3

import pytest

from profman.store.hermes_database import open_database
from tests.helpers.sessions import record_session


def test_connection_is_read_only_in_directory_with_uri_characters(tmp_path):
    directory = tmp_path / "a #b%20"
    directory.mkdir()
    record_session(directory, model="m")
    with open_database(directory) as connection:
        assert connection.execute("select model from sessions").fetchone()["model"] == "m"
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            connection.execute("delete from sessions")


def test_missing_database_is_not_created(tmp_path):
    with pytest.raises(sqlite3.Error), open_database(tmp_path):
        pass
    assert not (tmp_path / "state.db").exists()
