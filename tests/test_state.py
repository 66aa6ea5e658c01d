"""Upgrade of the format of `profman.toml`."""

import shutil

from tests.support import PROJECT


def test_save_upgrades_state_of_format_2(offline, home):
    fixture_directory = PROJECT / "tests/fixtures/format-2"
    for name in "ab":
        shutil.copytree(fixture_directory, home.get_directory(name))
    before = offline.load("b").state
    assert (before.preset, before.delegate.flags["temperature"]) == ("reasoning", 0.5)
    offline.clear_delegate("b")
    assert "format = 3" in home.read_file("b", "profman.toml")
    assert offline.load("b").state.main == before.main
