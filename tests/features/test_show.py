"""Tests of `profman.features.show`."""

from profman.features.show import show_role
from profman.hermes.route import MAIN
from profman.hermes.secrets import MASK
from profman.pipeline.context import Options
from tests.helpers.local_configs import URL, create_fallback_config


def test_show_masks_api_key_unless_revealed(offline, home):
    home.create_local_profile("p", URL, "m", env="KEY=made-up-1\n", api_key="${KEY}")
    assert offline.show("p").routes[MAIN].api_key == MASK
    assert offline.show("p", reveal=True).routes[MAIN].api_key == "made-up-1"


def test_show_role_returns_only_slots_of_role(home):
    home.create_local_profile("p", URL, "m", extra=create_fallback_config(provider="custom"))
    options = Options(home.path, offline=True)
    assert [route.model for route in show_role(options, "p", "fallback").routes.values()] == ["f"]
    assert show_role(options, "p", "delegate").routes == {}
