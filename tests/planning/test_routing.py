"""Tests of `profman.planning.routing`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.hosted_profiles import HOSTED_KEY, create_hosted_profile
from tests.support import create_unreachable_url, get_finding_codes


@pytest.fixture
def hosted_pm(home):
    return create_hosted_profile(home)


def test_set_route_keeps_delegate_on_inherited_server(pm, home, ollama, serve):
    home.create_local_profile("p", ollama.url, "plain", extra={"delegation": {"model": "roomy"}})
    pm.set_route("p", model="new", base_url=serve(SimulatedModel("new")).url)
    assert pm.load("p").routes["delegate"].base_url == ollama.url


def test_switch_between_hosted_and_local_replaces_all_route_keys(hosted_pm, home, ollama):
    codex = {
        "default": "gpt-5",
        "provider": "openai-codex",
        "base_url": "https://chatgpt.com/backend-api/codex",
        "api_mode": "codex_responses",
        "context_length": 400000,
    }
    home.create_profile("p", {"model": codex}, f"OPENROUTER_API_KEY={HOSTED_KEY}\n")
    hosted_pm.apply_preset("reasoning", "p", model="roomy")
    assert home.read_config("p")["model"] == {
        "default": "roomy",
        "provider": "custom",
        "base_url": ollama.url,
        "context_length": 65536,
    }
    result = hosted_pm.set_route("p", model="gpt-5", provider="openai-codex")
    assert home.read_config("p")["model"] == {"default": "gpt-5", "provider": "openai-codex"}
    assert "providers" not in home.read_config("p")
    assert "not-checked" in get_finding_codes(result, "note")


def test_set_route_clears_urls_that_override_new_route(pm, home, ollama):
    entry = {
        "base_url": create_unreachable_url(),
        "api_key": "old-key-1",
        "request_timeout_seconds": 99,
    }
    home.create_local_profile(
        "p",
        create_unreachable_url(),
        "old",
        env=f"CUSTOM_BASE_URL={create_unreachable_url()}\n",
        extra={"providers": {"custom": entry}},
    )
    pm.set_route("p", model="roomy", base_url=ollama.url)
    route = pm.load("p").routes["main"]
    assert (route.base_url, route.has_key, route.timeout) == (ollama.url, False, 99)
