"""Fixtures that the tests of `profman.store` share."""

import sqlite3
from contextlib import closing

import pytest

from profman.store import installation
from profman.store.root import Root

UNREACHABLE_URL = "http://localhost:1/v1"


@pytest.fixture
def root(home):
    """A root without profiles, whose private directory exists."""
    root = Root(home.path)
    root.private_directory.mkdir(parents=True)
    return root


@pytest.fixture
def profiles_with_sessions(home):
    for name in ("default", "a", "b"):
        directory = home.create_local_profile(
            name, UNREACHABLE_URL, "m", "KEY=key-one\nOTHER=1\n", api_key="${KEY}"
        )
        with closing(sqlite3.connect(directory / "state.db")) as database:
            database.execute("create table sessions as select 1 as id")


@pytest.fixture
def list_hermes_calls(tmp_path, monkeypatch):
    """Install a `hermes` program. Return a function that lists its homes and arguments."""
    log = tmp_path / "calls"
    log.touch()
    program = tmp_path / "fake-hermes"
    program.write_text(f'#!/bin/sh\necho "$HERMES_HOME" "$@" >> {log}\nexit ${{STATUS:-0}}\n')
    program.chmod(0o755)
    find = installation.find_installation
    monkeypatch.setattr(
        installation, "find_installation", lambda root: find(root)._replace(program=program)
    )
    return lambda: [line.split(" -p default profile ") for line in log.read_text().splitlines()]
