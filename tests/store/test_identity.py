"""Tests of `profman.store.identity`."""

import shutil

import pytest

from profman import Profman
from tests.helpers.history import create_edited_profiles
from tests.support import assert_rejected, get_finding_text


@pytest.fixture
def edited_profile(offline, home):
    return create_edited_profiles(offline, home)


def test_undo_finds_profile_renamed_by_hermes(offline, home, edited_profile):
    edited_profile.rename(home.get_directory("deep"))
    result = offline.undo()
    assert home.read_file("deep") == "# mine\ntimezone: UTC\n"
    assert home.read_config("liam")["agent"] == {"max_turns": 5}
    assert "nemo is now named deep" in get_finding_text(result, "changed-elsewhere")


def test_undo_finds_profile_after_names_are_swapped(offline, home, edited_profile):
    edited_profile.rename(home.get_directory("x"))
    home.get_directory("liam").rename(edited_profile)
    home.get_directory("x").rename(home.get_directory("liam"))
    assert offline.undo().profiles == ["liam"]
    assert "agent" in home.read_config("nemo")


def test_undo_rejects_new_profile_with_same_name(offline, home):
    offline.create("work")
    shutil.rmtree(home.get_directory("work"))
    home.create_profile("work", files={"memories/USER.md": "precious"})
    with assert_rejected("profile-missing", home):
        offline.undo()


def test_undo_rejects_copy_of_removed_profile(offline, home, edited_profile):
    shutil.copytree(edited_profile, home.get_directory("copy"))
    shutil.rmtree(edited_profile)
    with assert_rejected("profile-missing", home):
        offline.undo()


def test_undo_succeeds_in_copied_root(home, edited_profile, tmp_path):
    copy = shutil.copytree(home.path, tmp_path / "copy")
    assert Profman(copy).undo().profiles == ["nemo"]
