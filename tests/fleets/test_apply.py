"""Tests of `profman.fleets.apply`."""

import pytest

from tests.helpers.fleets import apply_sample_fleet, write_fleet
from tests.support import assert_rejected


@pytest.fixture
def applied_fleet(pm, ollama, serve, monkeypatch):
    return apply_sample_fleet(pm, ollama, serve, monkeypatch)


def test_apply_removes_port_from_clone_of_new_profile(offline, home):
    offline.apply(
        write_fleet(
            "[profiles.a]\nconfig.platforms.webhook = { enabled = true, extra.port = 9000 }\n"
            '[profiles.b]\nclone_from = "a"'
        )
    )
    assert home.read_config("b")["platforms"] == {"webhook": {"enabled": False}}


def test_apply_sets_secondary_slots_variables_and_description(applied_fleet, pm, home, monkeypatch):
    desk = pm.load("desk")
    slots = "fallback 1", "fallback 2", "auxiliary.compression", "auxiliary.title_generation"
    assert [desk.routes[slot].model for slot in slots] == [
        "plain",
        "thinker:30b-ctx128k",
        "thinker:30b-ctx64k-k5",
        "roomy",
    ]
    assert (desk.routes["fallback 2"].api_key, desk.dotenv["SEARCH_API_KEY"]) == (
        "lab-key",
        "search-key",
    )
    assert "Answers: quickly" in home.read_file("desk", "profile.yaml")
    monkeypatch.delenv("LAB")
    monkeypatch.setenv("SEARCH_API_KEY", "another")
    assert not pm.apply("fleet.toml").saved


def test_apply_rejects_unset_required_variable(applied_fleet, pm, home, monkeypatch):
    monkeypatch.delenv("SEARCH_API_KEY")
    with assert_rejected("variable-unset", home):
        pm.apply(write_fleet(applied_fleet + "[profiles.new]\n"))
    monkeypatch.setenv("SEARCH_API_KEY_FOR_NEW", "its-own")
    pm.apply("fleet.toml")
    assert pm.load("new").dotenv["SEARCH_API_KEY"] == "its-own"


def test_apply_creates_default_profile_in_empty_root(pm, home, ollama):
    pm.apply(
        write_fleet('[profiles.default]\nmodel = "roomy"\n[profiles.p]\nclone_from = "default"\n')
    )
    assert (
        home.read_config("default")["model"]["default"]
        == home.read_config("p")["model"]["default"]
        == "roomy"
    )


def test_apply_accepts_auxiliary_task_of_hermes_0_19(offline, home):
    offline.apply(
        write_fleet(
            '[profiles.a]\nruntime = "hermes"\nmodel = "m"\nbase_url = "lab:1"\n'
            '[[profiles.a.aux]]\ntasks = ["web_extract"]\nmodel = "small"\n'
        )
    )
    assert home.read_config("a")["auxiliary"]["web_extract"]["model"] == "small"
