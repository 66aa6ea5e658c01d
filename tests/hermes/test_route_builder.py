"""Tests of `profman.hermes.route_builder`."""

from profman.hermes.resolve import resolve_routes
from tests.helpers.local_configs import URL

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def test_route_merges_headers_of_model_and_entry(create_settings):
    config = {
        "model": MODEL | {"default_headers": {"X-Team": "a"}},
        "providers": {"lab": {"base_url": URL, "extra_headers": {"X-Queue": "b"}}},
    }
    route = resolve_routes(create_settings(config))["main"]
    assert route.headers == {"X-Team": "a", "X-Queue": "b"}


def test_route_ignores_invalid_api_mode(create_settings):
    settings = create_settings({"model": MODEL | {"api_mode": "unknown"}})
    assert resolve_routes(settings)["main"].api_mode == "chat_completions"
