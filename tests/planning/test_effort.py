"""Tests of `profman.planning.effort`."""

import pytest

from tests.fake_servers import FakeOpenAiServer, create_llama_cpp
from tests.helpers.local_configs import get_request_body
from tests.mock_llamacpp import MockLlamaCpp, MockRouter, Template
from tests.mock_ollama import MockOllama, OllamaModel
from tests.support import assert_rejected, get_finding_codes, get_finding_text

PRESETS = ("fast", "reasoning", "reasoning-deep")
EFFORT_ERROR = "Unexpected reasoning effort {}. Supported efforts are xhigh, medium and low."
STRICT_TEMPLATE = Template(("low", "medium", "xhigh"), EFFORT_ERROR)
NO_MEDIUM_TEMPLATE = Template(("low", "high"), "reasoning_effort must be low or high")
NEMOTRON = {"thinking_values": [False, True, "medium"]}


def get_thinking_mode(pm, server, slot="main"):
    route = pm.load("p").routes[slot]
    return server.resolve_thinking({"model": route.model, **route.body})


def create_model(name="m", **options):
    return OllamaModel(name, num_ctx=65536, **options)


@pytest.mark.parametrize(
    ("values", "default", "expected_modes"),
    [
        ([False, True], True, [False, True, True]),
        ([True], True, [True, True, True]),
        ([False, True, "medium"], True, [False, True, True]),
        ([False, True, "low"], True, [False, True, True]),
        (["low", "medium", "high"], "medium", ["low", "medium", "high"]),
        ([False, "low", "medium", "xhigh"], "medium", [False, "medium", "xhigh"]),
        ([False, "off", "low", "high", "xhigh"], "high", [False, "high", "high"]),
        (["low", "high", "max"], "max", ["low", "max", "max"]),
        (["low", True, "high", "max"], "high", ["low", "high", "high"]),
    ],
)
def test_preset_selects_thinking_mode_on_ollama(pm, home, serve, values, default, expected_modes):
    server = serve(create_model(thinking_values=values, thinking_default=default), make=MockOllama)
    home.create_local_profile("p", server.url, "m")
    for preset, expected in zip(PRESETS, expected_modes, strict=True):
        result = pm.apply_preset(preset, "p")
        assert get_thinking_mode(pm, server) == expected
        assert get_finding_codes(result) == []
        always_thinks = preset == "fast" and False not in values
        assert (
            "cannot disable thinking" in get_finding_text(result, "intent-not-carried")
        ) == always_thinks


def test_preset_effort_is_mapped_again_for_new_model(pm, home, serve):
    server = serve(create_model(), create_model("nemotron", **NEMOTRON), make=MockOllama)
    home.create_local_profile("p", server.url, "m")
    pm.apply_preset("reasoning", "p")
    pm.set_route("p", model="nemotron")
    assert get_thinking_mode(pm, server) is True
    pm.set_route("p", effort="medium")
    pm.set_route("p", temperature=0.5)
    assert get_thinking_mode(pm, server) == "medium"


def test_mapped_effort_is_not_inherited_by_non_thinking_delegate(pm, home, serve):
    plain = create_model("plain", capabilities=("completion", "tools"))
    server = serve(create_model(**NEMOTRON), plain, make=MockOllama)
    home.create_local_profile("p", server.url, "m", extra={"delegation": {"model": "plain"}})
    pm.apply_preset("reasoning", "p")
    assert get_thinking_mode(pm, server) is True
    assert pm.load("p").routes["delegate"].effort == "none"
    assert not pm.apply_preset("reasoning", "p").saved


def test_set_delegate_does_not_select_reduced_thinking_mode(pm, home, serve):
    glm = create_model("glm", thinking_values=["low", "high", "max"], thinking_default="max")
    server = serve(create_model(), glm, make=MockOllama)
    home.create_local_profile("p", server.url, "m")
    pm.set_delegate("p", model="glm")
    assert get_thinking_mode(pm, server, "delegate") == "max"


@pytest.mark.parametrize(
    ("api", "template", "expected_modes"),
    [
        ("current", STRICT_TEMPLATE, [False, "medium", "xhigh"]),
        ("forwarding", STRICT_TEMPLATE, [False, "medium", "xhigh"]),
        ("b9222", STRICT_TEMPLATE, [False, True, "xhigh"]),
        ("current", NO_MEDIUM_TEMPLATE, [False, "high", "high"]),
        ("current", Template(("medium",)), [False, True, True]),
        ("current", Template(("low",)), [False, True, True]),
        ("current", Template(("low", "high"), fallback="max"), [False, "max", "max"]),
        ("current", Template(("low", "high"), has_switch=False), ["low", True, "high"]),
        ("b9222", Template(("low", "high"), has_switch=False), ["low", True, "high"]),
        ("current", Template(("low", "high"), variable="thinking_effort"), [False, True, "high"]),
        ("current", Template(), [False, True, True]),
    ],
)
def test_preset_selects_thinking_mode_on_llamacpp(pm, home, serve, api, template, expected_modes):
    server = serve(template, api=api, make=MockLlamaCpp)
    home.create_local_profile("p", server.url, "m")
    for preset, expected in zip(PRESETS, expected_modes, strict=True):
        assert get_finding_codes(pm.apply_preset(preset, "p")) == []
        assert get_thinking_mode(pm, server) == expected
    assert not pm.apply_preset(PRESETS[-1], "p").saved


@pytest.mark.parametrize("api", ["b9222", "forwarding", "current"])
def test_effort_flag_is_passed_to_llamacpp_template(pm, home, serve, api):
    server = serve(STRICT_TEMPLATE, api=api, make=MockLlamaCpp)
    home.create_local_profile("p", server.url, "m")
    for effort, expected in (("low", "low"), ("none", False), ("xhigh", "xhigh")):
        assert get_finding_codes(pm.set_route("p", effort=effort)) == []
        assert get_thinking_mode(pm, server) == expected
    with assert_rejected("effort-rejected", home):
        pm.set_route("p", effort="high")


def test_effort_levels_of_unloaded_router_model_are_read_after_load(pm, home, serve):
    server = serve(65536, template=STRICT_TEMPLATE, make=MockRouter)
    home.create_local_profile("p", server.url, "m")
    pm.apply_preset("reasoning-deep", "p")
    assert get_thinking_mode(pm, server) == "xhigh"


@pytest.mark.parametrize(
    ("preset", "expected"), [("fast", "low"), ("reasoning", "xhigh"), ("reasoning-deep", "xhigh")]
)
def test_preset_uses_effort_levels_from_rejection_message(pm, home, serve, preset, expected):
    def reject_effort(body):
        if body.get("reasoning_effort") in (None, "low", "xhigh"):
            return ""
        return "reasoning_effort must be one of low, xhigh"

    server = serve(
        make=FakeOpenAiServer, listed={"context_length": 131072}, get_error=reject_effort
    )
    home.create_local_profile("p", server.url, "m")
    pm.apply_preset(preset, "p")
    assert pm.load("p").routes["main"].effort == expected


def test_capture_keeps_fast_preset_on_llamacpp(pm, home, serve, tmp_path):
    home.create_local_profile("p", serve(make=MockLlamaCpp).url, "m")
    pm.apply_preset("fast", "p")
    assert 'preset = "fast"' in pm.capture("p").text
    pm.capture("p", output=tmp_path / "fleet.toml")
    assert pm.apply(tmp_path / "fleet.toml", check=True).changes == []


@pytest.mark.parametrize(("preset", "effort"), [("fast", "none"), ("reasoning-deep", "high")])
def test_preset_effort_applies_after_switch_to_reasoning_model(pm, ollama, preset, effort):
    pm.create("p", preset=preset, model="plain")
    pm.set_route("p", model="roomy")
    assert get_request_body(pm)["reasoning_effort"] == effort


def test_thinking_stays_disabled_after_switch_to_llamacpp(pm, ollama, serve):
    pm.create("p", preset="fast", model="roomy")
    server = serve(make=create_llama_cpp)
    pm.set_route("p", model="m", base_url=server.url)
    assert get_request_body(pm)["chat_template_kwargs"] == {"enable_thinking": False}
