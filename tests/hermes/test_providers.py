"""Tests of `profman.hermes.providers`."""

import pytest

from profman.hermes import providers


@pytest.mark.parametrize(("key", "expected"), [("abcd", True), ("abc", False), ("ChangeMe", False)])
def test_is_usable_key_rejects_short_and_example_keys(key, expected):
    assert providers.is_usable_key(key) is expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.openai.com/v1", "codex_responses"),
        ("http://lab.lan/anthropic/v1", "anthropic_messages"),
        ("http://lab.lan/v1", ""),
    ],
)
def test_infer_api_mode_uses_host_and_path(url, expected):
    assert providers.infer_api_mode(url) == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.my-lab.example/v1", ("MY_LAB_API_KEY",)),
        ("https://openai.example/v1", ()),
        ("http://127.0.0.1:1/v1", ()),
    ],
)
def test_list_host_key_variables_derives_name_from_domain(url, expected):
    assert providers.list_host_key_variables(url) == expected


def test_is_same_vendor_requires_https_and_vendor_domain():
    url = "https://api.vendor.example/v1"
    table = providers.ProviderRegistry({"vendor": providers.Provider(url)})
    assert table.is_same_vendor(url, "https://eu.vendor.example/v1")
    assert not table.is_same_vendor(url, "http://eu.vendor.example/v1")
    assert not table.is_same_vendor(url, "https://other.example/v1")
