"""profman writes config.yaml and .env only while it holds the locks that Hermes takes."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from profman.store import files, locks, save
from tests.helpers.crashes import crash_in_subprocess
from tests.support import assert_rejected

pytestmark = pytest.mark.usefixtures("later_hermes")

fcntl = pytest.importorskip("fcntl")
resource = pytest.importorskip("resource")


@contextmanager
def hold_lock(path):
    with open(path, "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield file


def is_held(path):
    try:
        with hold_lock(path):
            return False
    except BlockingIOError:
        return True


@pytest.fixture
def writes(monkeypatch):
    """Return a list that records, per write of config.yaml or .env, whether its lock was held."""
    results = []
    write = files.write_bytes

    def record_write(path, *arguments):
        if path.name in ("config.yaml", ".env") and ".profman" not in path.parts:
            results.append(is_held(f"{path.resolve()}.lock"))
        write(path, *arguments)

    monkeypatch.setattr(files, "write_bytes", record_write)
    return results


def run_on_contention(monkeypatch, action):
    """Call `action` instead of sleeping, whenever profman finds a lock held."""
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: action())
    monkeypatch.setattr(locks, "time", clock)


def test_save_undo_and_redo_hold_locks(offline, home, writes):
    home.create_profile("p", "terminal: {timeout: 5}\n", "TERMINAL_TIMEOUT=5\n")
    offline.set_config("p", "terminal.timeout", 6)
    offline.undo()
    offline.undo(redo=True)
    assert writes == [True] * 6
    assert not is_held(home.get_directory("p") / "config.yaml.lock")


def test_recovery_after_kill_holds_locks(offline, home, writes):
    home.create_profile("p", "timezone: UTC\n")
    for step in range(100):
        crash_in_subprocess(lambda: offline.set_config("p", "timezone", "CET"), step, kill=True)
        if "CET" in home.read_file("p"):
            break
    offline.profiles()
    assert (home.read_file("p"), writes) == ("timezone: UTC\n", [True])


@pytest.mark.parametrize(("file", "key"), [("config.yaml", "timezone"), (".env", "SOME_VARIABLE")])
def test_save_locks_directory_of_symlink_target(offline, home, tmp_path, monkeypatch, file, key):
    monkeypatch.setattr(locks, "TIMEOUT_SECONDS", 0)
    link = home.create_profile("p", env="") / file
    link.symlink_to(link.rename(tmp_path / "shared"))
    with hold_lock(tmp_path / "shared.lock"), assert_rejected("file-locked", home):
        offline.set_config("p", key, "UTC")
    assert not (home.path / ".profman/pending").exists()
    assert offline.set_config("p", key, "UTC").saved


@pytest.mark.parametrize(("action", "expected"), [("set", 7), ("undo", 5)])
def test_save_preserves_edit_by_lock_holder(offline, home, monkeypatch, action, expected):
    directory = home.create_profile("p", "agent: {max_turns: 5}\n")
    offline.set_config("p", "agent.max_turns", 6)
    with hold_lock(directory / "config.yaml.lock") as lock:
        old_text = home.read_file("p")

        def finish_edit():
            (directory / "config.yaml").write_text(old_text + "timezone: UTC\n")
            lock.close()

        run_on_contention(monkeypatch, finish_edit)
        if action == "set":
            offline.set_config("p", "agent.max_turns", 7)
        else:
            offline.undo()
    assert home.read_config("p") == {"agent": {"max_turns": expected}, "timezone": "UTC"}


def test_save_releases_locks_while_waiting(offline, home, monkeypatch):
    directory = home.create_profile("p", "terminal: {timeout: 5}\n", "TERMINAL_TIMEOUT=5\n")
    config_lock_states = []
    with hold_lock(directory / ".env.lock") as lock:

        def inspect_and_release():
            config_lock_states.append(is_held(directory / "config.yaml.lock"))
            lock.close()

        run_on_contention(monkeypatch, inspect_and_release)
        offline.set_config("p", "terminal.timeout", 6)
    assert config_lock_states == [False]


def test_save_takes_shared_lock_file_once(offline, home, monkeypatch):
    monkeypatch.setattr(locks, "TIMEOUT_SECONDS", 0)
    lock_path = home.create_profile("a", files={"config.yaml.lock": ""}) / "config.yaml.lock"
    (home.create_profile("b") / "config.yaml.lock").hardlink_to(lock_path)
    assert offline.set_config("*", "timezone", "UTC").profiles == ["a", "b"]


def test_rename_fails_while_lock_is_held(offline, home, monkeypatch):
    monkeypatch.setattr(locks, "TIMEOUT_SECONDS", 0)
    with hold_lock(home.create_profile("p") / ".env.lock"), assert_rejected("file-locked", home):
        offline.rename("p", "q")


def test_large_save_stays_within_descriptor_limit(offline, home, writes):
    profile_count = int(os.environ.get("PROFMAN_TEST_PROFILE_COUNT", 2 * save.MAX_LOCKED_STEPS))
    for index in range(profile_count):
        home.create_profile(f"p{index}", "terminal: {timeout: 5}\n", "TERMINAL_TIMEOUT=5\n")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        offline.set_config("*", "terminal.timeout", 6)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert writes == [True] * (2 * profile_count)


@pytest.mark.parametrize("version", ["0.19.0", ""], ids=["0.19", "none found"])
def test_save_uses_only_existing_lock_files_without_hermes_1_0(
    offline, home, on_hermes, monkeypatch, version
):
    monkeypatch.setattr(locks, "TIMEOUT_SECONDS", 0)
    on_hermes(version)
    directory = home.create_profile("p")
    offline.set_config("p", "timezone", "UTC")
    assert not list(directory.glob("*.lock"))
    with hold_lock(directory / "config.yaml.lock"), assert_rejected("file-locked", home):
        offline.set_config("p", "timezone", "CET")
