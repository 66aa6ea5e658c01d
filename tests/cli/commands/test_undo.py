"""Tests of `profman.cli.commands.undo`."""

from tests.helpers.history import create_edited_profiles


def test_history_reports_no_changes_if_empty(cli):
    assert cli("history").out == "No change has been saved yet.\n"


def test_history_marks_undone_change_of_named_profile(cli, offline, home):
    create_edited_profiles(offline, home)
    assert cli("undo", "liam", "--offline").code == 0
    assert "(undone)" in cli("history", "liam").out
    assert "(undone)" not in cli("history", "nemo").out
