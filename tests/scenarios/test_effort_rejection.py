"""A chat template's own wording of an effort error selects a supported level."""

import pytest

from tests.mock_llamacpp import MockLlamaCpp, Template
from tests.support import get_finding_codes


@pytest.fixture(
    params=["effort must be high or max", "Level {} is invalid: expected 'high', 'max'"]
)
def server(request, home, serve):
    template = Template(("high", "max"), request.param, has_switch=False)
    server = serve(template, api="forwarding", make=MockLlamaCpp)
    home.create_local_profile("p", server.url, "m")
    return server


def get_thinking_mode(pm, server):
    route = pm.load("p").routes["main"]
    return server.resolve_thinking({"model": route.model, **route.body})


@pytest.mark.parametrize("preset", ["fast", "reasoning"])
def test_preset_selects_supported_level_if_effort_is_rejected(pm, server, preset):
    assert get_finding_codes(pm.apply_preset(preset, "p")) == []
    assert get_thinking_mode(pm, server) == "high"


def test_check_fix_selects_supported_level_if_effort_is_rejected(pm, server):
    assert pm.check("p", fix=True).ok
    assert get_thinking_mode(pm, server) == "high"
