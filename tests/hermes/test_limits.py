"""Tests of `profman.hermes.limits`."""

import pytest

from profman.hermes.resolve import resolve_routes
from tests.helpers.local_configs import URL
from tests.support import LEGACY_RULES

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def test_delegate_inherits_main_context_length_only_on_legacy_hermes(create_settings):
    config = {"model": MODEL | {"context_length": 70000}, "delegation": {"model": "child"}}
    assert resolve_routes(create_settings(config))["delegate"].context is None
    assert resolve_routes(create_settings(config, rules=LEGACY_RULES))["delegate"].context == 70000


@pytest.mark.parametrize(("configured", "expected"), [(None, None), (7, 7)])
def test_max_turns_is_unlimited_unless_configured(create_settings, configured, expected):
    settings = create_settings({"model": MODEL, "agent": {"max_turns": configured}})
    assert resolve_routes(settings)["main"].max_turns == expected


def test_fallback_of_delegate_has_turn_limit_of_delegate(create_settings):
    delegation = {"max_iterations": 9, "fallback_providers": [{"provider": "custom", "model": "f"}]}
    settings = create_settings({"model": MODEL, "max_turns": 7, "delegation": delegation})
    assert resolve_routes(settings)["delegation.fallback_providers[0]"].max_turns == 9
