"""A save is atomic, and loses no concurrent write."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from profman.simulator import SimulatedOutput
from profman.store import files, save
from profman.store.root import Root
from tests.helpers.crashes import crash_in_subprocess
from tests.support import assert_rejected, posix_only, spawn_profman

FLEET = '[defaults]\npreset = "reasoning"\n[profiles.a]\n[profiles.b]\n[profiles.new]\nclone_from = "a"\n'


@posix_only
@pytest.mark.parametrize("failure", ["kill", "full disk"])
@pytest.mark.parametrize("action", ["fleet", "rename", "undo"])
def test_save_is_atomic_when_any_write_fails(
    offline, home, hermes_on_path, tmp_path, later_hermes, failure, action
):
    home.create_local_profile(
        "a",
        "http://localhost:1/v1",
        "m",
        env="TERMINAL_TIMEOUT=5\n",
        files={"skills/s/SKILL.md": "x"},
    )
    home.create_local_profile("b", "http://localhost:1/v1", "m")
    Path("fleet.toml").write_text(FLEET)
    if action != "fleet":
        offline.apply("fleet.toml")
        offline.set_delegate("b", to="new") if action == "rename" else None
        offline.use("new") if action == "rename" else None
    operation = {
        "fleet": lambda: offline.apply("fleet.toml"),
        "rename": lambda: offline.rename("new", "newer"),
        "undo": offline.undo,
    }[action]
    user, backup = home.path.parent, shutil.copytree(home.path.parent, tmp_path / "pristine")
    old = home.take_snapshot()
    operation()
    new, is_new_by_step = home.take_snapshot(), []
    for step in itertools.count():
        shutil.rmtree(user)
        shutil.copytree(backup, user)
        crashed = crash_in_subprocess(operation, step, kill=failure == "kill")
        offline.profiles()
        assert home.take_snapshot() in (old, new), step
        is_new_by_step.append(home.take_snapshot() == new)
        offline.history()
        if not crashed:
            break
    assert is_new_by_step.count(False) > 15 and is_new_by_step[-1]


def test_concurrent_config_set_processes_lose_no_write(home):
    home.create_profile("p", "# kept\n")
    writers = [
        spawn_profman("config", "set", "p", f"quick_commands.k{n}", f"v{n}") for n in range(48)
    ]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 48
    assert home.read_config("p") == {"quick_commands": {f"k{n}": f"v{n}" for n in range(48)}}


def test_set_route_preserves_edit_made_during_probe(pm, offline, home, liam, ollama):
    def edit_during_probe(body):
        ollama.models["roomy:latest"].script = None
        offline.set_config("liam", "display.skin", "dark")  # succeeds only if the root is unlocked
        with open(liam / "config.yaml", "a") as file:
            file.write("timezone: UTC\n")
        return SimulatedOutput()

    ollama.models["roomy:latest"].script = edit_during_probe
    pm.set_route("liam", model="roomy")
    config = home.read_config("liam")
    assert (config["model"]["default"], config["display"]["skin"], config["timezone"]) == (
        "roomy",
        "dark",
        "UTC",
    )


def test_rollback_preserves_identical_external_edit(offline, home, monkeypatch):
    for name in "ab":
        home.create_profile(name, "timezone: UTC\n")
    offline.set_config("*", "timezone", "CET")
    home.create_profile("a", "timezone: UTC\n")
    write = files.write_bytes

    def fail_write_to_b(path, *rest):
        if path.parent.name == "b":
            raise OSError("disk full")
        write(path, *rest)

    monkeypatch.setattr(files, "write_bytes", fail_write_to_b)
    with assert_rejected("disk-error", home):
        offline.undo()


@pytest.fixture
def other_filesystem(tmp_path):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs /dev/shm to be another filesystem")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        yield Path(directory)


@posix_only
@pytest.mark.parametrize("action", ["delete", "clone"])
def test_killed_save_leaves_complete_profiles_across_filesystems(
    offline, home, other_filesystem, action
):
    home.path.mkdir()
    (home.path / "profiles").symlink_to(other_filesystem)
    home.create_profile("p", files={f"skills/s/{n}.md": "x" for n in range(5)})
    operation = {
        "delete": lambda: offline.delete("p"),
        "clone": lambda: offline.create("q", clone_from="p"),
    }
    for step in itertools.count():
        crash_in_subprocess(operation[action], step, kill=True)
        names = [row.name for row in offline.profiles().profiles]
        directories = [
            *map(home.get_directory, names),
            *(Path(item.path) for item in offline.trash().items),
        ]
        assert {len(list(directory.glob("skills/s/*"))) for directory in directories} == {5}
        if names != ["p"]:
            break
    assert step > 5


@posix_only
def test_save_does_not_write_through_symlinked_root_lock(offline, home, liam, tmp_path):
    (target_file := tmp_path / "precious").write_text("kept")
    (home.path / ".profman").mkdir()
    (home.path / ".profman/lock").symlink_to(target_file)
    assert offline.set_config("liam", "agent.max_turns", 5).saved
    assert target_file.read_text() == "kept"


@posix_only
def test_save_reports_root_lock_timeout(offline, home, liam, monkeypatch):
    monkeypatch.setattr(save, "LOCK_TIMEOUT_SECONDS", 0.05)
    with save.hold_root_lock(Root(home.path)), assert_rejected("root-locked", home):
        offline.set_config("liam", "agent.max_turns", 5)
