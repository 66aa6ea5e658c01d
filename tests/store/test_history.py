"""Tests of `profman.store.history`."""

import subprocess
from pathlib import Path

import pytest

from profman import Profman
from profman.store import history
from tests.helpers.history import create_edited_profiles, read_history_bytes
from tests.support import assert_rejected, get_finding_text, needs_git


@pytest.fixture
def edited_profile(offline, home):
    return create_edited_profiles(offline, home)


def test_history_stores_previous_keys_only_in_dotenv_files(offline, home):
    home.create_profile("p", {"model": {"api_key": "inline-key-1"}})
    offline.set_config("p", "model.api_key", "stored-key-2")
    names = {path.name for path in (home.path / ".profman/history").glob("*/*")}
    assert names == {".env", "summary.json"}
    assert b"inline-key-1" in read_history_bytes(home)


@needs_git
def test_git_ignores_history_and_trash(offline, home, edited_profile):
    offline.delete("nemo")
    subprocess.run(["git", "init", "--quiet"], cwd=home.path, check=True)
    status = subprocess.check_output(["git", "status", "--short", "-uall"], cwd=home.path)
    assert status.split() == [b"??", b"profiles/liam/config.yaml"]


def test_undo_and_redo_restore_state_after_each_operation(offline, home, hermes_on_path):
    home.create_local_profile(
        "liam", "http://localhost:1/v1", "m", files={"SOUL.md": "\ufeffMine\r\n"}
    )
    changes = [
        lambda: offline.create("nemo", clone_from="liam"),
        lambda: offline.apply_preset("reasoning", "nemo", api_key="a-secret"),
        lambda: offline.set_delegate("liam", to="nemo"),
        lambda: offline.use("nemo"),
        lambda: offline.rename("nemo", "Dr_Kwon"),
        lambda: offline.set_persona("liam", "router"),
        lambda: offline.delete("dr_kwon"),
    ]
    states = [home.take_snapshot()]
    for change in changes:
        change()
        states.append(home.take_snapshot())
    for state in states[-2::-1]:
        offline.undo()
        assert home.take_snapshot() == state
    with assert_rejected("nothing-to-undo"):
        offline.undo()
    for state in states[1:]:
        offline.undo(redo=True)
        assert home.take_snapshot() == state
    with assert_rejected("nothing-to-undo"):
        offline.undo(redo=True)


def test_undo_reverts_only_named_profile_and_rejects_external_edit(offline, home):
    for name in ("a", "b"):
        home.create_profile(name, "x: 1\n")
        offline.set_config(name, "agent.max_turns", "5")
    offline.undo("a")
    assert (home.read_file("a"), home.read_config("b")["agent"]) == ("x: 1\n", {"max_turns": 5})
    (home.get_directory("b") / "config.yaml").write_text("edited: by hand\n")
    with assert_rejected("changed-elsewhere", home):
        offline.undo("b")


def test_undo_create_moves_files_added_after_create_to_trash(offline, home):
    offline.create("p")
    (home.get_directory("p") / "notes.txt").write_text("precious")
    offline.undo()
    assert Path(offline.trash().items[0].path, "notes.txt").read_text() == "precious"


def test_history_drops_oldest_records_over_limit(offline, home, monkeypatch):
    monkeypatch.setattr(history, "MAX_RECORDS", 3)
    home.create_profile("p")
    for turns in range(1, 6):
        offline.set_config("p", "agent.max_turns", turns)
    assert [record.number for record in offline.history("p").records] == [5, 4, 3]


def test_undo_delete_keeps_profile_activated_after_delete(offline, home):
    home.create_profile("a"), home.create_profile("b")
    offline.use("a")
    offline.delete("a")
    offline.use("b")
    assert "active_profile" in get_finding_text(offline.undo("a"), "changed-elsewhere")
    assert [(p.name, p.active) for p in offline.profiles().profiles] == [("a", False), ("b", True)]


def test_undo_skips_permanently_deleted_profiles(offline, home):
    home.create_profile("kept")
    offline.set_config("kept", "agent.max_turns", 5)
    offline.create("gone")
    offline.set_config("gone", "agent.max_turns", 6)
    offline.delete("gone")
    offline.trash(empty=True)
    with assert_rejected("nothing-to-undo", home):
        offline.undo("gone")
    result = offline.undo()
    assert (result.profiles, home.read_file("kept")) == (["kept"], "")
    assert "delete gone" in get_finding_text(result, "nothing-to-undo")


def test_undo_create_clears_active_profile(offline, home):
    offline.create("a")
    (home.path / "active_profile").write_text("a\n")
    offline.undo()
    assert not (home.path / "active_profile").exists()


def test_undo_dry_run_reports_name_conflict(offline, home):
    home.create_profile("a")
    offline.delete("a")
    home.create_profile("a")
    with assert_rejected("changed-elsewhere", home):
        Profman(home.path, dry_run=True).undo()
