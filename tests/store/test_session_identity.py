"""Tests of `profman.store.session_identity`."""

import os

import pytest
import yaml

from profman.store import session_identity
from tests.support import get_finding_text, posix_only

pytestmark = pytest.mark.usefixtures("later_hermes", "profiles_with_sessions")


def test_identity_commands_are_printed_if_hermes_is_missing(offline):
    assert "profile migrate-identity a c" in get_finding_text(
        offline.rename("a", "c"), "identity-stale"
    )
    assert "profile purge-identity c" in get_finding_text(offline.delete("c"), "identity-stale")


@posix_only
def test_identity_command_is_printed_if_hermes_fails(offline, list_hermes_calls, monkeypatch):
    monkeypatch.setenv("STATUS", "3")
    result = offline.rename("a", "c")
    assert result.saved and "status 3" in get_finding_text(result, "identity-stale")


@posix_only
def test_rename_and_delete_do_not_run_hermes_for_unused_profile(offline, home, list_hermes_calls):
    home.create_profile("new")
    offline.rename("new", "newer")
    offline.delete("newer")
    assert list_hermes_calls() == []


@posix_only
def test_restore_under_new_name_migrates_identity(offline, home, list_hermes_calls):
    offline.delete("a")
    offline.restore("a", "c")
    assert [arguments for _, arguments in list_hermes_calls()] == [
        "purge-identity a",
        "migrate-identity a c",
    ]
    assert yaml.safe_load(home.read_file("c", "profile.yaml")) == {"previous_names": ["a"]}


@posix_only
def test_restore_preserves_identity_of_new_profile_with_same_name(offline, home, list_hermes_calls):
    offline.delete("a")
    offline.create("a")
    offline.restore("a", "c")
    hermes_home, arguments = list_hermes_calls()[-1]
    assert arguments == "migrate-identity a c"
    assert hermes_home != str(home.path) and not os.path.exists(hermes_home)


@posix_only
def test_interrupted_migration_runs_at_next_save(offline, list_hermes_calls, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(session_identity, "_run_hermes", raise_interrupt)
        offline.rename("a", "c")
    for zone in ("UTC", "CET"):
        offline.set_config("b", "timezone", zone)
    assert [arguments for _, arguments in list_hermes_calls()] == ["migrate-identity a c"]
