"""Tests of `profman.features.replace`."""

import pytest

from profman.api import ProfmanError
from profman.simulator import SimulatedModel
from tests.helpers.model_servers import start_server_with_profiles


@pytest.fixture
def replacement_server(serve, monkeypatch):
    replacement_server = serve(
        *(SimulatedModel(name) for name in ("old", "new", "other")),
        SimulatedModel("plain", capabilities=("completion", "tools")),
    )
    monkeypatch.setenv("PROFMAN_SERVERS", replacement_server.url)
    return replacement_server


def get_settings(route):
    return route.body, route.context, route.timeout, route.max_turns


@pytest.fixture
def server_with_profiles(pm, home, serve, monkeypatch):
    return start_server_with_profiles(pm, home, serve, monkeypatch)


def get_slot_models(pm, name):
    return {slot: route.model for slot, route in pm.load(name).routes.items()}


@pytest.mark.parametrize(
    ("method", "slot", "options"),
    [
        ("set_route", "main", {"effort": "high", "temperature": 0.7, "max_tokens": 9000}),
        ("set_delegate", "delegate", {"effort": "low", "top_p": 0.5, "max_turns": 7}),
        ("add_fallback", "fallback 1", {"effort": "high"}),
    ],
)
def test_replace_keeps_slot_settings(pm, home, replacement_server, method, slot, options):
    pm.create("p", model="other", runtime="hermes")
    getattr(pm, method)("p", model="old", context="128k", timeout=2500, **options)
    expected = get_settings(pm.load("p").routes[slot])
    pm.replace_model("old", "new")
    route = pm.load("p").routes[slot]
    assert route.model == "new-ctx128k"
    assert get_settings(route) == expected
    assert "old" not in home.read_file("p")


def test_replace_keeps_user_defined_settings(pm, home, replacement_server):
    body = {"chat_template_kwargs": {"preserve_thinking": True}}
    extra = {
        "providers": {
            "mine": {"base_url": replacement_server.url, "default_model": "old", "extra_body": body}
        },
        "agent": {"reasoning_overrides": {"old": "high"}},
        "cron": {"model": "old"},
    }
    home.create_local_profile("p", replacement_server.url, "old", extra=extra)
    pm.replace_model("old", "new")
    route = pm.load("p").routes["main"]
    assert route.body == body | {"reasoning_effort": "high"}
    assert home.read_config("p")["cron"]["model"] == route.model == "new-ctx64k"


def test_replace_drops_effort_that_new_fallback_rejects(pm, replacement_server):
    pm.create("p", model="other", runtime="hermes")
    pm.add_fallback("p", model="old", effort="high")
    pm.replace_model("old", "plain")
    assert pm.load("p").routes["fallback 1"].effort == "none"


def test_replace_changes_every_slot_in_one_step(pm, server_with_profiles):
    pm.create("b", model="other")
    pm.set_delegate("b", to="a", max_turns=7)
    pm.add_fallback("b", model="old")
    pm.set_aux("b", "compression", model="old")
    pm.create("c", model="other")
    pm.set_delegate("c", model="old", temperature=0.7)
    before = {name: pm.load(name).contents for name in "abc"}
    assert sorted(pm.replace_model("old", "new").profiles) == ["a", "b", "c"]
    assert get_slot_models(pm, "a") == {"main": "new-ctx64k"}
    assert get_slot_models(pm, "b") == {"main": "other-ctx64k"} | dict.fromkeys(
        ("delegate", "fallback 1", "auxiliary.compression"), "new-ctx64k"
    )
    assert (pm.load("b").state.delegate_to, pm.load("b").routes["delegate"].max_turns) == ("a", 7)
    assert pm.load("c").routes["delegate"].body["temperature"] == 0.7
    pm.undo()
    assert {name: pm.load(name).contents for name in "abc"} == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("olde", "new", "Did you mean old"), ("old", "neww", "Did you mean new")],
)
def test_replace_suggests_correction_for_misspelt_model(
    pm, server_with_profiles, old, new, message
):
    with pytest.raises(ProfmanError, match=message):
        pm.replace_model(old, new)
    assert get_slot_models(pm, "a") == {"main": "old-ctx64k"}


def test_replace_keeps_delegate_fields_if_parent_gets_same_model(pm, home, ollama):
    extra = {
        "custom_providers": [{"name": "lab", "base_url": ollama.url, "extra_body": {"seed": 7}}],
        "delegation": {"model": "roomy", "base_url": ollama.url, "api_key": "none"},
    }
    home.create_local_profile("p", ollama.url, "plain", extra=extra)
    pm.replace_model("plain", "roomy")
    assert [route.body.get("seed") for route in pm.load("p").routes.values()] == [7, 7]
