"""Tests of `profman.cli.options`."""

from types import SimpleNamespace
from unittest.mock import Mock

from profman.cli.options import complete_key, complete_profile
from profman.store.root import Root


def create_context(**params):
    return SimpleNamespace(params=params, find_root=lambda: SimpleNamespace(params={}))


def test_complete_profile_filters_names_by_prefix(home):
    for name in ("liam", "nemo"):
        home.create_profile(name)
    assert complete_profile(create_context(home=home.path), "ne") == ["nemo"]


def test_complete_key_offers_keys_only_after_profile(home):
    home.create_profile("agent")
    assert complete_key(create_context(), "agent") == ["agent"]
    assert "agent.max_turns" in complete_key(create_context(arguments=["agent"]), "agent")


def test_complete_profile_returns_nothing_on_disk_error(monkeypatch):
    monkeypatch.setattr(Root, "list_profile_names", Mock(side_effect=PermissionError))
    assert complete_profile(create_context(), "") == []
