"""Tests of `profman.planning.delegate_slot`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.hosted_profiles import create_hosted_profile
from tests.support import get_finding_codes, get_finding_text


@pytest.fixture
def hosted_pm(home):
    return create_hosted_profile(home)


def test_clear_delegate_restores_previous_config(hosted_pm, home, ollama):
    hosted_pm.set_config("p", "delegation.max_iterations", "12")
    before = home.read_file("p")
    hosted_pm.set_delegate("p", model="thinker:30b")
    hosted_pm.set_delegate("p", temperature=0.7)
    assert hosted_pm.load("p").routes["delegate"].body == {
        "reasoning_effort": "high",
        "temperature": 0.7,
    }
    hosted_pm.clear_delegate("p")
    assert home.read_file("p") == before


def test_set_delegate_copies_target_route_and_check_detects_changes(pm, home, liam, serve):
    authenticated_server = serve(SimulatedModel("deep"), key="deep-key")
    pm.create(
        "nemo",
        runtime="standalone",
        preset="reasoning",
        model="deep",
        base_url=authenticated_server.url,
        api_key="deep-key",
        temperature=0.4,
    )
    assert "neither persona nor skills" in get_finding_text(
        pm.set_delegate("liam", to="nemo"), "delegate-limits"
    )
    delegate = pm.load("liam").routes["delegate"]
    assert (delegate.model, delegate.api_key, delegate.body["temperature"]) == (
        "deep-ctx64k",
        "deep-key",
        0.4,
    )
    assert "deep-key" not in home.read_file("liam") + home.read_file("liam", "profman.toml")
    assert pm.check("liam").findings == []

    pm.set_route("nemo", temperature=0.1)
    assert get_finding_codes(pm.check("liam")) == ["delegate-outdated"]
    assert get_finding_codes(pm.check("liam", fix=True)) == []
    assert pm.load("liam").routes["delegate"].body["temperature"] == 0.1


def test_delegate_refresh_and_url_change_keep_delegate_options(pm, home, liam, ollama, serve):
    home.create_local_profile("nemo", ollama.url, "roomy")
    pm.set_delegate("liam", to="nemo", temperature=0.7)
    pm.set_route("nemo", temperature=0.1, max_turns=5)
    pm.check("liam", fix=True)
    delegate = pm.load("liam").routes["delegate"]
    assert (delegate.body["temperature"], delegate.max_turns) == (0.7, 5)

    pm.set_delegate("liam", model="thinker:30b", max_turns=9)
    other = serve(SimulatedModel("thinker:30b"))
    pm.set_delegate("liam", base_url=other.url)
    delegate = pm.load("liam").routes["delegate"]
    assert (delegate.body["temperature"], delegate.max_turns) == (0.2, 9)
    assert delegate.model in other.models


def test_clear_delegate_keeps_user_defined_effort(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "roomy", extra={"delegation": {"reasoning_effort": "low"}}
    )
    assert not pm.clear_delegate("p").saved
    pm.set_delegate("p", model="thinker:30b")
    pm.clear_delegate("p")
    assert home.read_config("p")["delegation"] == {"reasoning_effort": "low"}
