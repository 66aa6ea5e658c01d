"""Tests of `profman.planning.sampling`."""

import pytest

from profman import Profman
from profman.simulator import SimulatedModel
from tests import fake_servers
from tests.support import get_finding_codes, get_finding_text

MODEL_DEFAULTS = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}


@pytest.fixture
def server(serve, home):
    server = serve(
        SimulatedModel("carded", parameters=MODEL_DEFAULTS),
        SimulatedModel("other", parameters={"top_p": 0.8}),
        SimulatedModel("bare", num_ctx=65536),
    )
    home.create_local_profile("p", server.url, "carded")
    return server


def get_sampling_values(pm, slot="main"):
    body = pm.load("p").routes[slot].body
    return {
        name: value
        for name, value in body.items()
        if name not in ("max_tokens", "reasoning_effort")
    }


def test_set_route_writes_top_k_to_derived_model_on_ollama(pm, server):
    result = pm.set_route("p", model="bare", top_k=40, min_p=0.05, presence_penalty=1.5)
    assert (result.models, get_finding_codes(result)) == (["bare-ctx64k-k40-p0.05"], [])
    assert server.models["bare-ctx64k-k40-p0.05:latest"].parameters == {"top_k": 40, "min_p": 0.05}
    assert not pm.set_route("p", top_k=40).saved
    assert pm.set_route("p", top_k=5).models == ["bare-ctx64k-k5-p0.05"]
    assert get_finding_codes(pm.check("p")) == []
    pm.set_route("p", sampling="model")
    assert (pm.load("p").routes["main"].model, get_sampling_values(pm)) == ("bare", {})


def test_set_route_reports_ignored_top_k_if_derive_is_disabled(pm, server):
    result = pm.set_route("p", model="bare", top_k=40, derive=False)
    assert "ignores top_k" in get_finding_text(result, "field-ignored")


def test_apply_preset_keeps_model_top_p_and_reports_temperature_once(pm, server):
    assert "default is 0.6" in get_finding_text(
        pm.apply_preset("reasoning", "p"), "sampling-differs"
    )
    assert get_sampling_values(pm) == {"temperature": 0.2, "top_p": 0.95}
    second_result = pm.apply_preset("reasoning", "p")
    assert (second_result.saved, get_finding_text(second_result, "sampling-differs")) == (False, "")


@pytest.mark.parametrize(("flags", "top_p"), [({}, [0.8, None]), ({"top_p": 0.95}, [0.95, 0.95])])
def test_model_change_updates_only_inherited_top_p(pm, server, flags, top_p):
    pm.apply_preset("reasoning", "p", **flags)
    for model, expected in zip(("other", "bare"), top_p, strict=True):
        pm.set_route("p", model=model)
        assert get_sampling_values(pm).get("top_p") == expected


def test_model_sampling_overrides_preset_but_not_explicit_option(pm, server):
    result = pm.apply_preset("reasoning", "p", sampling="model", top_p=0.5)
    assert get_sampling_values(pm) == {"temperature": 0.6, "top_p": 0.5}
    assert (result.models, get_finding_text(result, "sampling-differs")) == (["carded-ctx64k"], "")


def test_delegate_and_capture_keep_sampling_values(pm, home, server):
    home.create_local_profile("q", server.url, "bare")
    pm.apply_preset("reasoning", "q", model="other", repeat_penalty=1.1)
    pm.set_route("p", temperature=1)
    pm.set_delegate("p", to="q")
    assert pm.load("p").routes["delegate"].model == "other-ctx64k-r1.1"
    assert get_sampling_values(pm, "delegate") == {
        "temperature": 0.2,
        "top_p": 0.8,
        "repeat_penalty": 1.1,
    }
    assert "top_p" not in pm.capture(output="fleet.toml").text
    assert pm.apply("fleet.toml", check=True).changes == []


def test_fix_adds_repetition_penalty_on_vllm(pm, offline, home, serve):
    home.create_local_profile("p", serve(make=fake_servers.create_vllm).url, "m")
    offline.set_route("p", repeat_penalty=1.1)
    assert "reads repetition_penalty" in get_finding_text(pm.check("p"), "field-ignored")
    assert get_finding_codes(pm.check("p", fix=True)) == []
    offline.set_route("p", repeat_penalty=1.2)
    assert get_sampling_values(pm) == {"repeat_penalty": 1.2, "repetition_penalty": 1.2}


def test_set_route_reports_top_k_as_unchecked_on_unknown_server(pm, home, serve):
    home.create_local_profile("p", serve(make=fake_servers.FakeOpenAiServer).url, "m")
    assert "support top_k" in get_finding_text(pm.set_route("p", top_k=20), "not-checked")


def test_check_reports_that_ollama_overrides_unset_top_p(pm, server):
    assert "route set p --top-p 0.95" in get_finding_text(pm.check("p"), "sampling-differs")
    pm.set_route("p", top_p=0.95)
    assert "top_p" not in get_finding_text(pm.check("p"), "sampling-differs")


@pytest.mark.parametrize("flags", [{}, {"sampling": "model"}])
def test_capture_keeps_preset_if_model_has_sampling_defaults(pm, server, tmp_path, flags):
    pm.apply_preset("reasoning", "p", **flags)
    assert "capture-left-out" not in get_finding_codes(pm.capture(output="fleet.toml"), "note")
    other = Profman(tmp_path / "other")
    other.apply("fleet.toml")
    assert (other.load("p").state.preset, get_sampling_values(other)) == (
        "reasoning",
        get_sampling_values(pm),
    )
