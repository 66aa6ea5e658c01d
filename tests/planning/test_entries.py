"""Tests of `profman.planning.entries`."""

import pytest

from tests.helpers.api_keys import URL_A, URL_B, get_main_route
from tests.support import get_finding_codes, get_finding_text


def test_set_route_drops_provider_entry_key_on_url_change(offline, home):
    home.create_local_profile("p", URL_A, "m")
    offline.set_route("p", temperature=0.3)
    offline.set_config("p", "providers.profman.api_key", "entry-secret")
    assert get_main_route(offline).api_key == "entry-secret"
    offline.set_route("p", base_url=URL_B)
    assert (get_main_route(offline).has_key, get_main_route(offline).body["temperature"]) == (
        False,
        0.3,
    )


def test_apply_preset_keeps_fields_of_user_defined_provider_entry(pm, home, ollama):
    general = {"base_url": ollama.url, "extra_body": {"top_k": 20}}
    named = {
        "base_url": ollama.url,
        "default_model": "thinker:30b",
        "extra_body": {"seed": 1, "max_tokens": 99},
    }
    home.create_local_profile("a", ollama.url, "roomy", extra={"providers": {"mine": general}})
    home.create_local_profile("b", ollama.url, "thinker:30b", extra={"providers": {"mine": named}})
    pm.apply_preset("reasoning", ["a", "b"])
    assert pm.load("a").routes["main"].body == {
        "temperature": 0.2,
        "top_k": 20,
        "reasoning_effort": "medium",
    }
    assert pm.load("b").routes["main"].body == {
        "max_tokens": 99,
        "temperature": 0.2,
        "seed": 1,
        "reasoning_effort": "medium",
    }
    assert home.read_config("a")["providers"]["mine"] == general
    pm.apply_preset("fast", "b")
    assert pm.load("b").routes["main"].body["seed"] == 1


pytestmark = pytest.mark.usefixtures("later_hermes")


@pytest.fixture
def named_entry_profile(home, ollama):
    """Create profile `p`, whose provider is a named entry with an `extra_body`."""
    entry = {"base_url": ollama.url, "extra_body": {"seed": 1}}
    config = {
        "model": {"default": "roomy", "provider": "custom:mine"},
        "providers": {"mine": entry},
    }
    home.create_profile("p", config)


def test_set_route_writes_to_named_entry(pm, home, named_entry_profile):
    pm.set_route("p", temperature=0.3)
    assert home.read_config("p")["providers"]["mine"]["extra_body"] == {
        "seed": 1,
        "temperature": 0.3,
    }


def test_check_reports_tuning_shadowed_by_named_entry(cli, pm, ollama, named_entry_profile):
    hidden = {"base_url": ollama.url, "default_model": "roomy", "extra_body": {"top_p": 0.5}}
    pm.set_config("p", "providers.profman", hidden)
    assert "top_p" not in pm.show("p").routes["main"].request
    (finding,) = pm.check("p").findings
    assert "only the extra_body of providers.mine" in finding.message
    assert cli(*finding.fix.split()[1:]).code == 0
    assert pm.show("p").routes["main"].request["top_p"] == 0.5
    assert get_finding_codes(pm.check("p")) == []


def test_fix_sets_base_url_for_context_length_of_named_entry(pm, home, ollama, named_entry_profile):
    assert "gateway ignores" in get_finding_text(
        pm.set_config("p", "model.context_length", 65536), "key-inert"
    )
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert home.read_config("p")["model"]["base_url"] == ollama.url
