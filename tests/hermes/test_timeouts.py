"""Tests of `profman.hermes.timeouts`."""

import pytest

from profman.hermes.resolve import resolve_routes
from tests.helpers.local_configs import URL

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def test_model_timeout_overrides_provider_timeout(create_settings):
    entry = {"request_timeout_seconds": 20, "models": {"m": {"timeout_seconds": 40}}}
    config = {"model": MODEL, "providers": {"custom": entry}, "delegation": {"model": "child"}}
    routes = resolve_routes(create_settings(config))
    assert (routes["main"].timeout, routes["delegate"].timeout) == (40, 20)


@pytest.mark.parametrize(
    ("task", "configured", "expected"),
    [
        ("compression", 3, 300),
        ("compression", None, 300),
        ("compression", 400, 400),
        ("vision", 3, 3),
    ],
)
def test_resolve_routes_applies_minimum_timeout_only_to_compression(
    create_settings, task, configured, expected
):
    config = {"model": MODEL, "auxiliary": {task: {"model": "c", "timeout": configured}}}
    _, task_route = resolve_routes(create_settings(config)).values()
    assert task_route.timeout == expected
