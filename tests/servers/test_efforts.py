"""Tests of `profman.servers.efforts`."""

import pytest

from profman.servers.efforts import parse_listed_levels
from profman.simulator import Response
from tests.support import get_finding_codes


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Unsupported effort: 'high'. Supported values: medium, low.", "low medium"),
        ("effort error : high, should be no_think/low/max", "none low max"),
        ("Input should be 'low' or 'xhigh', input: 'high'", "low xhigh"),
        ("reasoning is not supported by qwen-max", ""),
    ],
)
def test_parse_listed_levels_reads_rejection_message(message, expected):
    assert parse_listed_levels(message, "high") == expected.split()


def test_preset_uses_only_effort_levels_that_ollama_reports(pm, liam, ollama):
    show = ollama.routes["/api/show"]
    levels = {"thinking": {"values": ["low", "medium"], "default": "medium"}}
    ollama.routes["/api/show"] = lambda request: Response(show(request).body | levels)
    pm.apply_preset("reasoning-deep", "liam", model="roomy")
    assert pm.load("liam").routes["main"].effort == "medium"
    assert get_finding_codes(pm.set_route("liam", effort="high")) == ["effort-ignored"]
