"""Tests of `profman.features.presets`."""

import difflib
from pathlib import Path

import pytest
import yaml

from profman.formats import keypath
from tests.helpers.hosted_profiles import create_hosted_profile
from tests.support import get_finding_codes, get_finding_text


@pytest.fixture
def hosted_pm(home):
    return create_hosted_profile(home)


def test_apply_preset_reports_unsupported_settings_on_hosted_route(hosted_pm, home):
    result = hosted_pm.apply_preset("reasoning", "p")
    assert "temperature" in get_finding_text(result, "intent-not-carried")
    assert home.read_config("p")["model"] == {"default": "vendor/big", "provider": "openrouter"}
    assert hosted_pm.load("p").routes["main"].timeout == 300
    assert {request.method for request in hosted_pm.transport.requests} == {"GET"}


def test_apply_preset_sends_no_effort_to_non_reasoning_delegate(pm, liam):
    pm.set_route("liam", model="roomy")
    pm.set_delegate("liam", model="plain")
    pm.apply_preset("reasoning", "liam")
    assert pm.check("liam").ok


def test_apply_preset_removes_effort_for_non_reasoning_model(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "roomy", extra={"agent": {"reasoning_effort": "high"}}
    )
    result = pm.apply_preset("reasoning", "p", model="plain")
    assert get_finding_codes(result) == ["model-does-not-think"]
    assert pm.load("p").routes["main"].effort is None


def test_apply_preset_changes_only_managed_lines_of_published_config(published, home, offline):
    before = published.read_bytes().decode()
    home.create_profile("p", before)
    result = offline.apply_preset("reasoning", "p")
    old, new = yaml.safe_load(before), home.read_config("p")
    changed = [path for path, _, _ in keypath.list_differences(old, new)]
    assert {path[0] for path in changed} <= {"model", "terminal", "agent", "providers"}
    assert len(changed) == len([c for c in result.changes if c.key not in ("preset", "SOUL.md")])
    names = {str(part) for path in changed for part in path}
    for line in difflib.ndiff(before.splitlines(), home.read_file("p").splitlines()):
        if line[0] in "+-":
            assert (
                line[1:].strip().rpartition(": ")[0].strip("\"'") in names
                or line[1:].strip()[:-1] in names
            ), line
    assert offline.load("p").routes["main"].max_turns == 30
    assert not offline.apply_preset("reasoning", "p").saved


@pytest.mark.parametrize("preset", ["reasoning", "reasoning-deep", "reasoning-small", "fast"])
@pytest.mark.parametrize("runtime", ["hermes", "standalone"])
def test_built_in_preset_passes_check_and_is_idempotent(pm, ollama, preset, runtime):
    pm.create("p", preset=preset, runtime=runtime, model="thinker:30b")
    assert pm.check("p").findings == []
    assert not pm.apply_preset(preset, "p").saved


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        pytest.param({}, "no model is set", id="no model"),
        pytest.param({"provider": "openrouter", "model": "x/y"}, "openrouter", id="hosted"),
        pytest.param(
            {"base_url": "https://api.openai.com/v1", "model": "x"},
            "codex_responses",
            id="another protocol",
        ),
    ],
)
def test_create_omits_preset_request_field_that_route_cannot_send(offline, home, route, reason):
    Path("k.toml").write_text('[config]\n"providers.profman.extra_body.top_k" = 4\n')
    key = {"api_key": "made-up-key-0123456789"} if route else {}
    result = offline.create("c", preset="k.toml", **route, **key)
    assert "providers" not in (home.read_config("c") or {})
    assert reason in get_finding_text(result, "intent-not-carried")


@pytest.mark.parametrize(
    ("key", "in_preset", "flag"),
    [
        pytest.param("providers.profman.extra_body.top_p", 0.4, {"top_p": 0.9}, id="top_p"),
        pytest.param("agent.max_turns", 5, {"max_turns": 9}, id="max_turns"),
        pytest.param("model.context_length", 70000, {"context": 65536}, id="context"),
    ],
)
def test_option_overrides_preset_config_key(pm, liam, key, in_preset, flag):
    Path("raw.toml").write_text(f'[config]\n"{key}" = {in_preset}\n')
    pm.apply_preset("raw.toml", "liam", **flag)
    assert [pm.load("liam").get(key)] == list(flag.values())


@pytest.mark.parametrize(("model", "expected"), [("roomy", "medium"), ("plain", "none")])
def test_reasoning_preset_enables_effort_only_for_reasoning_model(
    pm, home, ollama, model, expected
):
    home.create_local_profile("p", ollama.url, model, extra={"agent": {"reasoning_effort": "none"}})
    pm.apply_preset("reasoning", "p")
    assert pm.load("p").routes["main"].effort == expected
    pm.apply_preset("reasoning", "p", effort="none")
    assert pm.load("p").routes["main"].effort == "none"
