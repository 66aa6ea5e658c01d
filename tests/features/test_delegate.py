"""Tests of `profman.features.delegate`."""

import pytest

from profman import Profman
from tests.helpers.hosted_profiles import HOSTED_KEY, create_hosted_profile
from tests.support import assert_rejected, get_finding_codes, get_finding_text, list_chat_requests


@pytest.fixture
def hosted_pm(home):
    return create_hosted_profile(home)


def test_set_delegate_checks_local_server_without_parent_key(hosted_pm, cli, home, ollama):
    parent = hosted_pm.load("p").routes["main"]
    hosted_pm.set_delegate("p", model="thinker:30b")
    assert home.read_config("p")["delegation"] == {
        "model": "thinker:30b-ctx64k",
        "base_url": ollama.url,
        "api_key": "no-key-required",
        "max_iterations": 30,
        "reasoning_effort": "high",
    }
    assert (
        list_chat_requests(ollama)[-1]["reasoning_effort"],
        list_chat_requests(ollama)[-1]["temperature"],
    ) == (
        "high",
        0.2,
    )
    assert HOSTED_KEY not in str(ollama.requests)
    assert hosted_pm.load("p").routes["main"] == parent
    assert ollama.url in cli("delegate", "show", "p").out


def test_check_reports_and_fixes_inherited_key_without_sending_it(hosted_pm, home, ollama):
    with open(home.get_directory("p") / "config.yaml", "a") as file:
        file.write(f"delegation: {{model: roomy, base_url: {ollama.url}}}\n")
    assert get_finding_codes(hosted_pm.check("p")) == ["key-leak"]
    assert hosted_pm.check("p", fix=True).ok
    assert home.read_config("p")["delegation"]["api_key"] == "no-key-required"
    assert HOSTED_KEY not in str(ollama.requests)


def test_check_fixes_ignored_delegation_api_key_env(offline, home, ollama):
    home.create_local_profile(
        "p",
        ollama.url,
        "plain",
        env="K=child-key",
        extra={"delegation": {"model": "roomy", "base_url": ollama.url, "api_key_env": "K"}},
    )
    assert "delegation.api_key: ${VARIABLE}" in get_finding_text(offline.check("p"), "key-inert")
    offline.check("p", fix=True)
    assert offline.load("p").routes["delegate"].api_key == "child-key"


def test_set_delegate_rejects_model_below_min_context_length(pm, home, ollama):
    home.create_local_profile("p", ollama.url, "thinker:30b", context_length=131072)
    with assert_rejected("model-too-small", home):
        pm.set_delegate("p", model="small")


def test_set_delegate_disables_effort_for_non_reasoning_model(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "roomy", extra={"agent": {"reasoning_effort": "high"}}
    )
    pm.set_delegate("p", model="plain")
    assert [route.effort for route in pm.load("p").routes.values()] == ["high", "none"]


def test_set_delegate_key_for_same_provider_keeps_parent_key(home, monkeypatch):
    home.create_profile("p", {"model": {"default": "vendor/big", "provider": "openrouter"}})
    monkeypatch.setenv("OPENROUTER_API_KEY", HOSTED_KEY)
    pm = Profman(home.path, offline=True)
    pm.set_delegate("p", model="vendor/small", provider="openrouter", api_key="childs-key")
    assert [route.api_key for route in pm.load("p").routes.values()] == [HOSTED_KEY, "childs-key"]


def test_set_route_keeps_parent_tuning_on_switch_to_delegate_model(pm, liam):
    pm.set_delegate("liam", model="roomy", temperature=0.9)
    pm.set_config("liam", "model.default", "roomy")
    routes = pm.load("liam").routes.values()
    assert [route.body.get("temperature") for route in routes] == [None, 0.9]
    assert "timeout" in get_finding_text(
        pm.set_delegate("liam", timeout=5000), "intent-not-carried"
    )
    assert pm.load("liam").routes["main"].timeout == 900
