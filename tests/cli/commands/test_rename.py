"""Tests of `profman.cli.commands.rename`."""

from tests.helpers.local_configs import VALID_CONFIG


def test_rename_moves_profile_directory(cli, home):
    home.create_profile("old", VALID_CONFIG)
    assert cli("rename", "old", "new").code == 0
    assert home.read_file("new") == VALID_CONFIG
    assert not home.get_directory("old").exists()


def test_rename_rejects_conflicting_profile_option(cli, home):
    home.create_profile("a")
    home.create_profile("b")
    assert "Conflicting profile arguments" in cli("-p", "b", "rename", "a", "new").err
    assert not home.get_directory("new").exists()
