"""Confirmation and output of `delete` and `trash`."""

import io

import pytest


def test_delete_reports_session_count_and_requires_confirmation(cli, home):
    home.create_profile("p", files={f"sessions/{n}.json": "{}" for n in range(3)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", io.StringIO("n\n"))
        declined = cli("delete", "p")
    assert (declined.code, "3 saved chats" in declined.err, home.get_directory("p").exists()) == (
        1,
        True,
        True,
    )
    assert "3 saved chats" in cli("delete", "p", "--yes").out
    assert (cli("undo", "p").code, len(list(home.get_directory("p").glob("sessions/*")))) == (0, 3)
    cli("delete", "p", "--yes")
    assert cli("trash", "empty", "--yes").code == 0
    assert ("empty" in cli("trash", "list").out, cli("undo", "p").code) == (True, 1)
