"""Tests of `profman.checks.tuning`."""

import pytest

from tests.helpers.local_configs import LAN_URL
from tests.support import get_finding_codes, get_finding_text


def test_set_config_warns_if_provider_entry_overrides_max_tokens(pm, home, liam):
    pm.set_config(
        "liam",
        "providers.own",
        {"base_url": pm.load("liam").routes["main"].base_url, "extra_body": {"max_tokens": 4096}},
    )
    assert "--max-tokens 8000" in get_finding_text(
        pm.set_config("liam", "model.max_tokens", 8000), "setting-overridden"
    )
    pm.set_route("liam", max_tokens=8000)
    assert "setting-overridden" not in get_finding_codes(pm.check("liam"))


@pytest.mark.parametrize(
    "extra",
    [
        pytest.param({"temperature": "warm"}, id="no number"),
        pytest.param({"temperature": 7}, id="out of range"),
        pytest.param({"temperature": 0.1, "agent": {"temperature": 0.9}}, id="two values"),
    ],
)
def test_check_suggests_route_set_for_unrepairable_value(offline, home, extra):
    home.create_local_profile("p", LAN_URL, "m", extra=extra)
    assert "route set p --temperature" in get_finding_text(offline.check("p"), "key-inert")


@pytest.mark.parametrize("section", ["model", "delegation"])
def test_fix_command_clears_ignored_sampling_key(cli, pm, home, ollama, section):
    pm.create("h", model="roomy", top_p=0.3)
    config = home.read_config("h")
    config.setdefault(section, {})["top_p"] = 0.8
    home.create_profile("h", config)
    (advice,) = (finding.fix for finding in pm.check("h").findings if finding.code == "key-inert")
    assert cli(*advice.split()[1:]).code == 0
    assert "key-inert" not in get_finding_codes(pm.check("h"))
