"""Tests of `profman.planning.repair`."""

import pytest

from tests.helpers.local_configs import LAN_URL, LOCAL_CONFIG_TEMPLATE
from tests.support import get_finding_codes, get_finding_text


def test_check_fix_preserves_resolved_route(offline, home):
    home.create_profile(
        "p",
        LOCAL_CONFIG_TEMPLATE % ", api_key: a-real-key, temperature: 0.3"
        + "agent: {max_turns: 1}\nagent: {max_turns: 2}\n",
    )
    assert get_finding_codes(offline.check("p", fix=True)) == []
    route = offline.load("p").routes["main"]
    assert (route.api_key, route.body["temperature"], route.max_turns) == ("a-real-key", 0.3, 2)


def test_check_fix_leaves_conflicting_ignored_keys(offline, home):
    home.create_profile("p", LOCAL_CONFIG_TEMPLATE % ", temperature: 0.3" + "temperature: 0.9\n")
    assert offline.check("p", fix=True).changes == []


def test_check_fix_keeps_base_url_of_unknown_provider(offline, home):
    home.create_profile(
        "p", {"model": {"default": "m", "provider": "ollama-launch", "base_url": LAN_URL}}
    )
    report = offline.check("p", fix=True)
    assert home.read_config("p")["model"]["base_url"] == LAN_URL
    assert "model.provider custom" in get_finding_text(report, "provider-unknown")


def test_check_fix_keeps_unused_base_url(offline, home):
    home.create_profile(
        "p", {"model": {"default": "m", "provider": "openrouter", "base_url": LAN_URL}}
    )
    assert offline.check("p", fix=True).changes == []


@pytest.mark.parametrize(
    ("key", "value", "field", "expected"),
    [
        ("temperature", "0.2", "temperature", 0.2),
        ("reasoning_effort", "disabled", "reasoning_effort", "none"),
        ("reasoning_effort", False, "reasoning_effort", "none"),
    ],
)
def test_check_fix_normalizes_value_of_ignored_key(pm, home, ollama, key, value, field, expected):
    home.create_local_profile("p", ollama.url, "roomy", **{key: value})
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert pm.load("p").routes["main"].body[field] == expected
