"""Tests of `profman.hermes.resolve`."""

from profman.hermes.resolve import resolve_routes
from tests.helpers.local_configs import URL

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def test_resolve_routes_skips_incomplete_fallback_and_unconfigured_task(create_settings):
    config = {
        "model": MODEL,
        "fallback_providers": [{"model": "a"}, {"model": "b", "provider": "custom"}],
        "auxiliary": {"vision": {"model": "auto"}},
    }
    routes = resolve_routes(create_settings(config))
    assert [(slot, route.model) for slot, route in routes.items()] == [
        ("main", "m"),
        ("fallback 1", "b"),
    ]


def test_empty_config_resolves_to_main_route_without_model(create_settings):
    [route] = resolve_routes(create_settings({})).values()
    assert (route.slot, route.model, route.base_url) == ("main", "", "")
