"""Tests of `profman.planning.context_length`."""

import pytest

from profman import simulator
from profman.simulator import SimulatedModel
from tests.helpers.hosted_profiles import create_hosted_profile
from tests.support import assert_rejected, get_finding_text


@pytest.fixture
def hosted_pm(home):
    return create_hosted_profile(home)


@pytest.mark.usefixtures("old_hermes")
def test_set_delegate_moves_or_rejects_larger_parent_context_length(pm, hosted_pm, home, ollama):
    home.create_local_profile("own", ollama.url, "thinker:30b", context_length=131072)
    ollama.models["thinker:30b"].num_ctx = 131072
    pm.set_delegate("own", model="roomy")
    pm.apply_preset("reasoning", "own")
    assert [route.context for route in pm.load("own").routes.values()] == [131072, None]

    hosted_pm.set_config("p", "model.context_length", "200000")
    with assert_rejected("window-too-small", home) as caught:
        hosted_pm.set_delegate("p", model="roomy")
    assert "profman config unset p model.context_length" in get_finding_text(
        caught.value, "window-too-small"
    )


@pytest.mark.usefixtures("old_hermes")
def test_larger_parent_context_length_is_not_applied_to_delegate(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "thinker:30b", extra={"delegation": {"model": "roomy"}}
    )
    pm.set_route("p", context=100_000)
    assert [route.context for route in pm.load("p").routes.values()] == [100_000, None]
    with assert_rejected("window-too-small", home):
        pm.set_config("p", "model.context_length", 90_000)


@pytest.mark.parametrize("size", [1, 20 * 2**30])
@pytest.mark.parametrize(
    ("options", "expected_model"),
    [({"preset": "reasoning"}, "big"), ({"top_k": 10}, "big-ctx256k-k10")],
)
def test_create_keeps_large_default_context_length_of_ollama(
    pm, serve, monkeypatch, size, options, expected_model
):
    monkeypatch.setattr(simulator, "DEFAULT_CONTEXT_LENGTH", 262144)
    server = serve(SimulatedModel("big", max_context_length=1048576))
    server.routes["/api/tags"] = lambda _: simulator.Response(
        {"models": [{"name": name, "size": size} for name in server.models]}
    )
    pm.create("p", model="big", base_url=server.url, runtime="hermes", **options)
    route = pm.show("p").routes["main"]
    assert (route.model, route.context) == (expected_model, 262144)


@pytest.mark.parametrize(
    "change",
    [
        lambda pm: pm.apply_preset("fast", "liam"),
        lambda pm: pm.set_route("liam", top_k=5),
        lambda pm: pm.set_route("liam", model="roomy"),
    ],
    ids=["preset", "sampling", "model"],
)
def test_route_change_keeps_requested_context_length(pm, liam, change):
    pm.apply_preset("reasoning", "liam", model="thinker:30b", context="128k")
    change(pm)
    assert pm.show("liam").routes["main"].context == 131072


def test_offline_preset_leaves_context_length_unset(offline, liam):
    offline.apply_preset("reasoning", "liam")
    assert offline.show("liam").routes["main"].context is None


def test_fix_clamps_context_length_to_model_maximum(pm, home, serve):
    server = serve(SimulatedModel("m", max_context_length=131072))
    home.create_local_profile("p", server.url, "m", context_length=200000)
    pm.check("p", fix=True)
    assert pm.show("p").routes["main"].context == 131072


def test_context_length_is_kept_only_on_same_server(pm, home, ollama, serve):
    home.create_local_profile("p", ollama.url, "thinker:30b", context_length=131072)
    assert pm.apply_preset("reasoning", "p").models == ["thinker:30b-ctx128k"]
    pm.set_route("p", model="roomy", base_url=serve(SimulatedModel("roomy", num_ctx=65536)).url)
    route = pm.load("p").routes["main"]
    assert (route.model, route.context, route.body["temperature"]) == ("roomy", None, 0.2)
