"""Tests of `profman.hermes.endpoints`."""

import pytest

from profman.hermes import endpoints
from profman.hermes.providers import NO_KEY
from tests.helpers.local_configs import OTHER_URL, URL

MODEL = {"provider": "custom", "base_url": URL, "api_key": "main-key"}


def test_main_endpoint_uses_named_entry_and_its_key_variable(create_settings):
    config = {"model": {"provider": "lab"}, "providers": {"lab": {"url": URL, "key_env": "KEY"}}}
    endpoint = endpoints.resolve_main_endpoint(create_settings(config, {"KEY": "lab-key"}))
    assert (endpoint.provider, endpoint.url.text, endpoint.key.text) == ("custom", URL, "lab-key")


@pytest.mark.parametrize(
    ("provider", "code"), [("custom", "url-missing"), ("openruter", "provider-unknown")]
)
def test_main_endpoint_reports_unresolvable_provider(create_settings, provider, code):
    endpoint = endpoints.resolve_main_endpoint(create_settings({"model": {"provider": provider}}))
    assert endpoint.resolution_error.code == code


def test_delegate_without_server_inherits_parent_endpoint(create_settings):
    settings = create_settings({"model": MODEL, "delegation": {"model": "child"}})
    parent = endpoints.resolve_main_endpoint(settings)
    assert endpoints.resolve_delegate_endpoint(settings, parent) is parent


@pytest.mark.parametrize(("url", "expected_key"), [(URL, "main-key"), (OTHER_URL, NO_KEY)])
def test_fallback_inherits_key_only_on_same_origin(create_settings, url, expected_key):
    settings = create_settings(
        {"model": MODEL, "fallback_model": {"provider": "custom", "base_url": url}}
    )
    parent = endpoints.resolve_main_endpoint(settings)
    endpoint = endpoints.resolve_secondary_endpoint(settings, ("fallback_model",), parent)
    assert endpoint.key.text == expected_key
