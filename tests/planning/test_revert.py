"""Tests of `profman.planning.revert`."""

import pytest

from tests.helpers.history import create_edited_profiles, rewrite_config


@pytest.fixture
def edited_profile(offline, home):
    return create_edited_profiles(offline, home)


def test_undo_keeps_unrelated_config_edit(offline, home, edited_profile):
    rewrite_config(home, "nemo", timezone="CET")
    offline.undo()
    assert home.read_config("nemo") == {"timezone": "CET"}
    offline.undo(redo=True)
    assert home.read_config("nemo") == {"timezone": "CET", "agent": {"max_turns": 5}}


def test_undo_keeps_unrelated_variable(offline, home):
    dotenv = home.create_profile("p", env="A=${HOME}/one\n") / ".env"
    offline.set_config("p", "A", "two")
    dotenv.write_text(dotenv.read_text() + "B=later\n")
    offline.undo()
    assert dotenv.read_text() == "A=${HOME}/one\nB=later\n"
