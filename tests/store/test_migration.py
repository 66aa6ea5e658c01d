"""Migration of a root of format 1, which `tests/fixtures/make-format-1.sh` generated."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from profman import Profman
from tests.helpers.crashes import crash_in_subprocess
from tests.helpers.history import read_history_bytes
from tests.support import PROJECT, Home, assert_rejected, get_finding_codes, needs_git, posix_only

UNDOABLE_CHANGE_COUNT = 11


@pytest.fixture
def format_1_root(monkeypatch):
    with tarfile.open(PROJECT / "tests/fixtures/format-1.tar.gz") as archive:
        archive.extractall(filter="tar")
    monkeypatch.setenv("PROFMAN_CONFIG_DIR", str(Path("own").resolve()))
    return Profman("root", offline=True)


def read_files(directory):
    paths = (path for path in Path(directory).rglob("*") if ".profman" not in path.parts)
    return {path.relative_to(directory): path.read_bytes() for path in paths if path.is_file()}


def undo_all_changes(format_1_root):
    for _ in range(UNDOABLE_CHANGE_COUNT):
        format_1_root.undo()
    with assert_rejected("nothing-to-undo"):
        format_1_root.undo()


def test_migration_leaves_profile_files_unchanged(format_1_root):
    before = read_files("root")
    rows = [(row.name, row.preset, row.delegate) for row in format_1_root.profiles().profiles]
    assert rows == [
        ("default", "", ""),
        ("deep", "reasoning", ""),
        ("later", "fast", ""),
        ("liam", "", "deep"),
    ]
    assert set(get_finding_codes(format_1_root.check(["liam", "deep"]))) == {"max-tokens-fixed"}
    assert read_files("root") == before


def test_migrated_history_includes_records_from_before_rename(format_1_root):
    assert [record.number for record in format_1_root.history("deep").records] == [
        13,
        12,
        8,
        7,
        3,
        2,
    ]


def test_migrated_history_supports_full_undo_and_redo(format_1_root):
    end = read_files("root")
    undo_all_changes(format_1_root)
    assert read_files("root") == read_files("start")
    for _ in range(UNDOABLE_CHANGE_COUNT):
        format_1_root.undo(redo=True)
    assert read_files("root") == end


def test_restore_reads_migrated_trash(format_1_root):
    format_1_root.restore("old")
    assert format_1_root.load("old").dotenv == {"OLD_API_KEY": "fixture-trashed-key-6"}


def test_empty_trash_removes_keys_from_migrated_history(format_1_root):
    format_1_root.trash(empty=True)
    assert b"fixture-trashed-key" not in read_history_bytes(Home(Path("root")))


@needs_git
def test_migration_hides_history_from_git(format_1_root):
    format_1_root.profiles()
    subprocess.run(["git", "init", "--quiet"], cwd="root", check=True)
    assert b".profman" not in subprocess.check_output(["git", "status", "-suall"], cwd="root")
    assert list(Path("root").rglob("steps.json")) == []


def test_undo_rejects_profile_replaced_before_migration(format_1_root):
    shutil.rmtree("root/profiles/later")
    Home(Path("root")).create_profile("later")
    with assert_rejected("profile-missing"):
        format_1_root.undo()


def test_apply_preset_restores_prior_values_of_format_1(format_1_root):
    Path("cool.toml").write_text("temperature = 0.1")
    format_1_root.apply_preset("cool.toml", "deep")
    assert format_1_root.load("deep").get("agent.max_turns") == 12


def test_set_route_applies_pending_temperature_of_format_1(format_1_root):
    format_1_root.set_route("later", model="m", base_url="lab.lan:8000")
    assert format_1_root.load("later").routes["main"].body["temperature"] == 0.3


def test_preset_and_fleet_of_format_1_load(format_1_root):
    assert format_1_root.preset("mine").values["temperature"] == 0.2
    assert [change.key for change in format_1_root.apply("fleet.toml").changes] == [
        "providers.profman.extra_body.max_tokens"
    ], "only the copy that Hermes 1.0 needs is new"
    assert format_1_root.apply("fleet.toml", check=True).changes == []


@posix_only
@pytest.mark.parametrize("step", range(0, 160, 9))
def test_migration_resumes_after_kill(format_1_root, step):
    assert crash_in_subprocess(format_1_root.profiles, step, kill=True)
    undo_all_changes(format_1_root)
    assert read_files("root") == read_files("start")
