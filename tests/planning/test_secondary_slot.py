"""Tests of `profman.planning.secondary_slot`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.secondary_slots import MAIN_KEY, start_main_server
from tests.support import get_finding_codes


@pytest.fixture
def main_server(home, serve):
    return start_main_server(home, serve)


@pytest.mark.parametrize("key", ["fallback_providers", "fallback_model"])
def test_add_fallback_keeps_existing_fallback_in_mapping_form(pm, home, main_server, key):
    entry = {"provider": "custom", "model": "old", "base_url": main_server.url, "api_key": "none"}
    home.create_local_profile("q", main_server.url, "m", extra={key: entry})
    pm.add_fallback("q", model="small")
    assert {route.model for route in pm.load("q").routes.values()} == {"m", "old", "small-ctx64k"}


def test_add_fallback_accepts_main_model_on_other_server(pm, main_server, serve):
    before, second = pm.load("p").config, serve(SimulatedModel("m", num_ctx=65536))
    pm.add_fallback("p", model="m", base_url=second.url, api_key="sk-second-0123456789")
    assert pm.load("p").routes["fallback 1"].api_key == "sk-second-0123456789"
    assert not pm.add_fallback("p", model="m", base_url=second.url).saved
    pm.clear_fallbacks("p")
    assert (pm.load("p").config, pm.load("p").dotenv) == (before, {"MAIN": MAIN_KEY})


def test_replace_model_keeps_auxiliary_task_on_inherited_server(pm, home, main_server):
    home.create_local_profile(
        "q", main_server.url, "m", extra={"auxiliary": {"curator": {"model": "small"}}}
    )
    pm.replace_model("small", "m", "q")
    assert pm.load("q").config["auxiliary"] == {"curator": {"model": "m"}}


@pytest.mark.usefixtures("old_hermes")
def test_fix_applies_inherited_top_k_to_fallback_on_0_19(pm, main_server):
    pm.add_fallback("p", model="small")
    pm.set_route("p", top_k=7)
    assert "field-ignored" in get_finding_codes(pm.check("p"))
    pm.check("p", fix=True)
    assert pm.load("p").routes["fallback 1"].model == "small-ctx64k-k7"
    assert "field-ignored" not in get_finding_codes(pm.check("p"))


@pytest.mark.parametrize("order", ["fallback first", "preset first"])
def test_effort_is_disabled_for_non_reasoning_fallback(pm, home, ollama, order):
    home.create_local_profile("q", ollama.url, "roomy")
    steps = [lambda: pm.add_fallback("q", model="plain"), lambda: pm.apply_preset("reasoning", "q")]
    for step in steps if order == "fallback first" else reversed(steps):
        step()
    routes = pm.load("q").routes
    assert (routes["main"].effort, routes["fallback 1"].effort) == ("medium", "none")
    assert get_finding_codes(pm.check("q")) == []
