"""Tests of `profman.features.trash`."""

import pytest

from profman.store import history
from tests.helpers.history import create_edited_profiles, read_history_bytes
from tests.support import assert_rejected


@pytest.fixture
def edited_profile(offline, home):
    return create_edited_profiles(offline, home)


def test_restore_succeeds_after_history_entry_expires(offline, home, edited_profile, monkeypatch):
    monkeypatch.setattr(history, "MAX_RECORDS", 2)
    offline.delete("nemo")
    for turns in (6, 7, 8):
        offline.set_config("liam", "agent.max_turns", turns)
    offline.restore("nemo")
    assert home.read_config("nemo")["agent"] == {"max_turns": 5}
    assert offline.trash().items == []


def test_restore_selects_latest_and_rejects_existing_name(offline, home):
    for zone in ("UTC", "CET"):
        home.create_profile("p", {"timezone": zone})
        offline.delete("p")
    home.create_profile("p")
    with assert_rejected("profile-exists", home):
        offline.restore("p")
    offline.restore("p", "back")
    assert home.read_config("back") == {"timezone": "CET"}


def test_empty_trash_removes_keys_of_deleted_profile_from_history(offline, home):
    for name in ("gone", "kept"):
        home.create_profile(name, env=f"LAB_KEY=key-of-{name}\n")
    offline.set_config("*", "LAB_KEY", "rotated")
    offline.delete("gone")
    assert b"key-of-gone" in read_history_bytes(home)
    offline.trash(empty=True)
    assert b"key-of-gone" not in read_history_bytes(home)
    offline.undo()
    assert offline.load("kept").dotenv == {"LAB_KEY": "key-of-kept"}
