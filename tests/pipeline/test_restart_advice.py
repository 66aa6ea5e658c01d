"""Tests of `profman.pipeline.restart_advice`."""

import pytest

from profman.pipeline.restart_advice import get_restart_advice
from profman.store.plan import Change, Plan
from profman.store.root import Root


def list_advice(home, key, new_value="new"):
    plan = Plan("edit", changes=[Change("p", key, "old", new_value)])
    return get_restart_advice(Root.locate(home.path), plan)


@pytest.mark.parametrize(
    ("key", "new_value", "needs_restart"),
    [
        ("plugins.enabled", "x", True),
        (".env A", None, True),
        (".env A", "x", False),
        ("model.default", "x", False),
    ],
)
def test_restart_is_advised_only_for_startup_settings(
    home, later_hermes, monkeypatch, key, new_value, needs_restart
):
    monkeypatch.setattr("profman.store.gateway.find_dedicated_pid", lambda _: 123)
    expected = ["hermes -p p gateway restart"] if needs_restart else []
    assert [note.fix for note in list_advice(home, key, new_value)] == expected


def test_restart_is_not_advised_without_gateway(home, later_hermes):
    assert list_advice(home, "plugins.enabled") == []


def test_persona_change_is_reported_only_if_sessions_exist(home, later_hermes, monkeypatch):
    assert list_advice(home, "SOUL.md") == []
    monkeypatch.setattr("profman.store.trash.count_sessions", lambda _: 1)
    (note,) = list_advice(home, "SOUL.md")
    assert "keeps its old persona" in note.message
