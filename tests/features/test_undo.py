"""Tests of `profman.features.undo`."""

import shutil

import pytest

from profman import Profman
from tests.helpers.history import create_edited_profiles, rewrite_config
from tests.support import assert_rejected, get_finding_text, spawn_profman


@pytest.fixture
def edited_profile(offline, home):
    return create_edited_profiles(offline, home)


def test_forced_undo_skips_profile_removed_by_hermes(offline, home, edited_profile):
    shutil.rmtree(edited_profile)
    Profman(home.path, force=True).undo()
    assert offline.undo().profiles == ["liam"]


def test_undo_requires_force_after_external_edit_of_same_key(offline, home, edited_profile):
    rewrite_config(home, "nemo", agent={"max_turns": 9})
    with assert_rejected("changed-elsewhere", home) as caught:
        offline.undo()
    assert "agent.max_turns" in get_finding_text(caught.value, "changed-elsewhere")
    Profman(home.path, force=True).undo()
    assert home.read_config("nemo") == {"timezone": "UTC"}


def test_concurrent_undos_each_revert_one_change(offline, home):
    home.create_profile("p")
    for number in range(7):
        offline.set_config("p", f"quick_commands.k{number}", "v")
    undos = [spawn_profman("undo") for _ in range(6)]
    assert [(undo.communicate()[1], undo.returncode) for undo in undos] == [(b"", 0)] * 6
    assert home.read_config("p") == {"quick_commands": {"k0": "v"}}
