"""Tests of `profman.planning.slot`."""

from dataclasses import replace
from pathlib import Path

import pytest
from pytest import param

from profman.facts import DerivedModelSpec, Model, ServerFacts, ServerTraits
from profman.hermes.route import DELEGATE, MAIN
from profman.planning.draft import Draft
from profman.planning.slot import plan_slot, route_slot
from profman.profile import Profile
from profman.request import Preset, Request
from profman.setting_specs import SETTING_SPECS, get_configured_values
from tests.support import LEGACY_RULES

CONFIG = b"model: {default: m, provider: custom, base_url: 'http://127.0.0.1:1/v1'}\n"
DELEGATE_OPTIONS = {"model": "child", "base_url": "http://127.0.0.1:2/v1"}
SMALL_PRESET = Preset("small", {"context": 8192, "max_tokens": 16384, "effort": "xhigh"}, {})
EFFORT_LEVELS = ("none", "low", "medium", "high")
EXAMPLES = {
    "timeout": 1200,
    "context": 131072,
    "temperature": 0.4,
    "top_p": 0.8,
    "top_k": 20,
    "min_p": 0.05,
    "presence_penalty": 1.5,
    "frequency_penalty": -0.5,
    "repeat_penalty": 1.1,
    "max_turns": 7,
    "max_tokens": 999,
    "effort": "low",
    "keep_alive": "1h30m",
    "toolsets": "file,web",
    "local_only": True,
}


def create_profile(rules=LEGACY_RULES):
    return Profile("p", Path("nowhere"), rules, {"config.yaml": CONFIG})


def plan_edit(slot=MAIN, server_facts=None, preset=None, rules=LEGACY_RULES, **options):
    draft = Draft(create_profile(rules))
    if slot == DELEGATE:
        options = DELEGATE_OPTIONS | options
    request = Request.from_options(options, preset=preset)
    plan_slot(draft, slot, request, route_slot(draft, slot, request), server_facts or ServerFacts())
    return draft.build_edit()


def create_server_facts(**facts):
    return ServerFacts(model=Model("m", ServerTraits("A server"), **facts))


@pytest.mark.parametrize(
    "name", [name for name in SETTING_SPECS if name not in ("sampling", "compress_at")]
)
def test_plan_slot_round_trips_each_setting(name):
    after = plan_edit(**{name: EXAMPLES[name]}).after
    assert get_configured_values(after.settings, after.routes[MAIN])[name] == EXAMPLES[name]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in SETTING_SPECS
        if name not in ("timeout", "toolsets", "sampling", "local_only", "compress_at")
    ],
)
def test_plan_slot_applies_delegate_setting_without_changing_main(name):
    after = plan_edit(DELEGATE, **{name: EXAMPLES[name]}).after
    assert get_configured_values(after.settings, after.routes[DELEGATE])[name] == EXAMPLES[name]
    assert name not in get_configured_values(after.settings, after.routes[MAIN])


@pytest.mark.parametrize(
    ("arguments", "context"),
    [
        param(
            {"preset": SMALL_PRESET, "server_facts": create_server_facts()},
            65536,
            id="preset raised to Hermes minimum",
        ),
        param({"preset": SMALL_PRESET}, None, id="unset offline"),
        param(
            {"preset": SMALL_PRESET, "runtime": "standalone"},
            8192,
            id="standalone keeps preset value",
        ),
        param({"preset": SMALL_PRESET, "context": "96k"}, 98304, id="option overrides preset"),
        param(
            {
                "preset": SMALL_PRESET,
                "server_facts": create_server_facts(served_context_length=64000),
            },
            64000,
            id="limited to served context length",
        ),
        param(
            {"preset": SMALL_PRESET, "rules": replace(LEGACY_RULES, min_context_length=4096)},
            8192,
            id="lower Hermes minimum",
        ),
    ],
)
def test_plan_slot_selects_context_length(arguments, context):
    assert plan_edit(**arguments).after.routes[MAIN].context == context


def test_plan_slot_rejects_context_length_below_hermes_minimum():
    assert [finding.code for finding in plan_edit(context=8192).findings] == ["context-below-floor"]


@pytest.mark.parametrize(
    ("arguments", "max_tokens"),
    [
        param({}, 4096, id="preset clamped to half the context length"),
        param({"max_tokens": 6000}, 6000, id="option not clamped"),
    ],
)
def test_plan_slot_clamps_only_preset_max_tokens(arguments, max_tokens):
    assert (
        plan_edit(preset=SMALL_PRESET, runtime="standalone", **arguments)
        .after.routes[MAIN]
        .max_tokens
        == max_tokens
    )


@pytest.mark.parametrize(
    ("efforts", "effort"),
    [
        param(None, "xhigh", id="levels unknown"),
        param(EFFORT_LEVELS, "high", id="nearest supported level"),
        param(("none",), None, id="non-reasoning model"),
        param((), None, id="effort ignored by server"),
    ],
)
def test_plan_slot_maps_preset_effort_to_supported_level(efforts, effort):
    edit = plan_edit(preset=SMALL_PRESET, server_facts=create_server_facts(efforts=efforts))
    assert edit.after.routes[MAIN].effort == effort


@pytest.mark.parametrize(
    ("served", "exists", "model", "creates"),
    [
        param(4096, False, "m-ctx64k", ["m-ctx64k"], id="too small"),
        param(4096, True, "m-ctx64k", [], id="derived model exists"),
        param(65536, False, "m", [], id="large enough"),
    ],
)
def test_plan_slot_adds_action_only_for_missing_derived_model(served, exists, model, creates):
    facts = Model(
        "m", ServerTraits("A server", supports_derived_models=True), max_context_length=131072
    )
    resize = DerivedModelSpec(create_profile().routes[MAIN], "m-ctx64k", 65536, exists)
    edit = plan_edit(server_facts=ServerFacts(facts, served, resize))
    assert edit.after.routes[MAIN].model == model
    assert [action.name for action in edit.actions] == creates
