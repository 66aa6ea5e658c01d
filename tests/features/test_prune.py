"""Tests of `profman.features.prune`."""

import io
from dataclasses import replace

import pytest

from tests.helpers.model_servers import start_server_with_profiles


@pytest.fixture
def server_with_profiles(pm, home, serve, monkeypatch):
    return start_server_with_profiles(pm, home, serve, monkeypatch)


def list_model_names(pm):
    return {row.name for row in pm.models().models}


def test_prune_removes_unused_model_after_confirmation(pm, cli, server_with_profiles, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    pm.replace_model("old", "new")
    declined = cli("models", "prune")
    assert declined.code and "old-ctx64k" in declined.err and "old-ctx64k" in list_model_names(pm)
    assert "Removed old-ctx64k" in cli("models", "prune", "--yes").out
    assert list_model_names(pm) == {"old", "new", "other", "new-ctx64k"}
    pm.undo()
    pm.check("a", fix=True)
    assert "old-ctx64k" in list_model_names(pm)


@pytest.mark.parametrize(
    "reason", ["deleted", "cron", "unparsable config", "base model missing", "other root"]
)
def test_prune_keeps_model_that_is_unsafe_to_remove(pm, home, server_with_profiles, reason):
    directory = pm.load("a").path
    if reason == "deleted":
        pm.delete("a")
    elif reason == "other root":
        other_root = replace(pm, home=home.path.parent / "other-root")
        other_root.create("x", model="other")
    else:
        pm.replace_model("old", "new")
    if reason == "cron":
        (directory / "cron/jobs.json").write_text('{"jobs": [{"model": "old-ctx64k:latest"}]}')
    if reason == "unparsable config":
        (directory / "config.yaml").write_text("model: [new-ctx64k, old-ctx64k")
    if reason == "base model missing":
        del server_with_profiles.models["old:latest"]
    before = list_model_names(pm)
    assert not pm.prune_models().removed
    assert list_model_names(pm) == before


def test_undo_suggests_fix_if_model_was_pruned(pm, ollama):
    pm.create("p", model="thinker:30b", runtime="hermes")
    pm.set_route("p", model="roomy")
    pm.prune_models()
    assert [f.fix for f in pm.undo().findings if f.code == "model-missing"] == [
        "profman check p --fix"
    ]
    assert pm.check("p", fix=True).ok
