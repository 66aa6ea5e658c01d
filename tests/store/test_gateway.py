"""Tests of `profman.store.gateway`."""

import itertools
import json
import os

import pytest
import yaml

from profman import Profman
from profman.store import gateway
from tests.fake_gateway import FakeGateway
from tests.helpers.crashes import crash_in_subprocess
from tests.support import assert_rejected, get_finding_codes, get_finding_text

pytestmark = pytest.mark.usefixtures("later_hermes", "profiles_with_sessions")


@pytest.fixture
def shared_gateway(home):
    with FakeGateway(home) as fake:
        yield fake


def list_directories(home):
    return sorted(path.name for path in home.path.glob("profiles/[!.]*"))


def list_tombstones(home):
    return sorted(path.name for path in home.path.glob("profiles/.deleted/*"))


def test_rename_undo_and_redo_unserve_only_renamed_profile(
    offline, home, shared_gateway, list_hermes_calls
):
    assert get_finding_codes(offline.rename("a", "c")) == []
    assert (shared_gateway.served, list_tombstones(home)) == (["b", "c"], ["a"])
    assert yaml.safe_load(home.read_file("c", "profile.yaml")) == {"previous_names": ["a"]}
    offline.undo()
    assert (shared_gateway.served, list_tombstones(home)) == (["a", "b"], ["c"])
    offline.undo(redo=True)
    assert shared_gateway.served == list_directories(home) == ["b", "c"]
    assert shared_gateway.list_names("unserve-profile") == ["a", "c", "a"]
    assert list_hermes_calls() == [
        [str(home.path), f"migrate-identity {names}"] for names in ("a c", "c a", "a c")
    ]


@pytest.mark.parametrize("method", ["undo", "restore"])
def test_delete_purges_identity_and_restore_serves_profile(offline, home, shared_gateway, method):
    assert get_finding_codes(offline.delete("a")) == []
    assert shared_gateway.served == list_directories(home) == ["b"]
    assert shared_gateway.list_names("purge-profile-identity") == list_tombstones(home) == ["a"]
    getattr(offline, method)("a")
    assert (shared_gateway.served, list_tombstones(home)) == (["a", "b"], [])


def test_create_makes_gateway_serve_profile(offline, home, shared_gateway):
    offline.create("c")
    assert shared_gateway.served == ["a", "b", "c"]
    offline.undo()
    assert shared_gateway.served == list_directories(home) == ["a", "b"]


def test_delete_in_dry_run_sends_only_active_work_query_to_gateway(home, shared_gateway):
    Profman(home.path, dry_run=True, offline=True).delete("a")
    assert [verb for verb, _ in shared_gateway.requests] == ["active-work"]


def test_failed_rename_serves_profile_again(
    offline, home, shared_gateway, list_hermes_calls, monkeypatch
):
    rename = os.rename

    def fail_commit(source, target):
        if source.name == "pending":
            raise OSError("disk full")
        rename(source, target)

    with monkeypatch.context() as patch, assert_rejected("disk-error", home):
        patch.setattr(os, "rename", fail_commit)
        offline.rename("a", "c")
    assert shared_gateway.served == ["a", "b"]
    offline.set_config("b", "timezone", "UTC")
    assert list_hermes_calls() == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_recovery_serves_profile_again_after_killed_rename(offline, home, shared_gateway):
    for step in itertools.count():
        crash_in_subprocess(lambda: offline.rename("a", "c"), step, kill=True)
        needs_recovery = (home.path / ".profman/pending").exists()
        names = [row.name for row in offline.profiles().profiles]
        if "c" in names:
            break
        assert (names, list_tombstones(home)) == (["default", "a", "b"], [])
        if needs_recovery:
            assert shared_gateway.served == ["a", "b"]
    assert step > 15


def test_rename_fails_if_gateway_ignores_unserve_request(
    offline, home, shared_gateway, monkeypatch
):
    monkeypatch.setattr(gateway, "RELEASE_TIMEOUT_SECONDS", 0.2)
    shared_gateway.ignores_unserve = True
    with assert_rejected("gateway-running", home):
        offline.rename("a", "c")


def test_move_of_busy_profile_requires_force(offline, home, shared_gateway):
    shared_gateway.busy_profiles = {"a", "c"}
    with assert_rejected("gateway-running", home):
        offline.delete("a")
    assert Profman(home.path, offline=True, force=True).rename("a", "c").saved
    with assert_rejected("gateway-running", home):
        offline.undo()


@pytest.mark.parametrize("version", ["0.19.0", "1.0.7"])
def test_profile_gateway_blocks_rename_and_delete(offline, home, on_hermes, version):
    on_hermes(version)
    record = home.get_directory("a") / "gateway.pid"
    record.write_text(json.dumps({"pid": os.getpid()}))
    with assert_rejected("gateway-running", home):
        offline.rename("a", "c")
    with assert_rejected("gateway-running", home):
        offline.delete("a")
    os.utime(record, (0, 0))  # written before this process started, so the number was reused
    assert offline.rename("a", "c").saved


def test_legacy_rename_fails_while_shared_gateway_runs(offline, home, old_hermes, shared_gateway):
    with assert_rejected("gateway-running", home):
        offline.rename("a", "c")


def test_legacy_rename_writes_no_tombstone_or_previous_names(offline, home, old_hermes):
    assert get_finding_codes(offline.rename("a", "c")) == []
    assert list_tombstones(home) == []
    assert not (home.get_directory("c") / "profile.yaml").exists()


def test_rename_appends_to_previous_names(offline, home):
    (home.get_directory("a") / "profile.yaml").write_text(
        "description: x  # kept\nprevious_names: [z]\n"
    )
    offline.rename("a", "c")
    assert home.read_file("c", "profile.yaml") == "description: x  # kept\nprevious_names: [z, a]\n"


@pytest.mark.parametrize(
    ("version", "name", "key", "value", "needs_restart"),
    [
        ("1.0.7", "a", "agent.max_turns", 5, False),
        ("1.0.7", "a", "TELEGRAM_BOT_TOKEN", "made-up", False),
        ("1.0.7", "a", "OTHER", None, False),
        ("1.0.7", "a", "plugins.enabled", "x,z", True),
        ("1.0.7", "default", "OTHER", "2", False),
        ("1.0.7", "default", "OTHER", None, True),
        ("1.0.7", "default", "streaming.enabled", "true", True),
        ("0.19.0", "a", "agent.max_turns", 5, False),
        ("0.19.0", "a", "OTHER", "2", False),
        ("0.19.0", "a", "TELEGRAM_BOT_TOKEN", "made-up", True),
        ("0.19.0", "a", "streaming.enabled", "true", True),
    ],
)
def test_save_advises_gateway_restart_only_for_startup_settings(
    offline, shared_gateway, on_hermes, version, name, key, value, needs_restart
):
    on_hermes(version)
    result = offline.set_config(name, key, value) if value else offline.unset_config(name, key)
    assert result.saved
    assert (
        "-p default gateway restart" in get_finding_text(result, "gateway-restart")
    ) == needs_restart


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [("model.default", "m2", "old model."), ("KEY", "key-two", "old API key."), ("OTHER", "2", "")],
)
def test_save_and_undo_report_settings_kept_by_resumed_sessions(offline, key, value, expected):
    for result in (offline.set_config("a", key, value), offline.undo()):
        message = get_finding_text(result, "session-outdated")
        assert expected in message and bool(message) == bool(expected)


def test_set_persona_omits_session_advice_without_sessions(offline, home):
    assert "old persona" in get_finding_text(offline.set_persona("a", "router"), "session-outdated")
    (home.get_directory("b") / "state.db").unlink()
    assert not get_finding_text(offline.set_persona("b", "router"), "session-outdated")
