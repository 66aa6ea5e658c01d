"""Tests of `profman.hermes.other_endpoints`."""

import pytest

from profman.hermes.other_endpoints import (
    classify_section,
    is_checkable_endpoint,
    resolve_endpoints,
)
from tests.helpers.local_configs import OTHER_URL, URL

MODEL = {"default": "m", "provider": "custom", "base_url": URL, "api_key": "main-key"}


def test_resolve_endpoints_lists_each_slot_once(create_settings):
    settings = create_settings({"model": MODEL, "delegation": {"model": "d", "base_url": URL}})
    assert list(resolve_endpoints(settings)) == ["main", "delegate"]


def test_unknown_section_does_not_inherit_main_key(create_settings):
    settings = create_settings({"model": MODEL, "mine": {"model": "x", "base_url": OTHER_URL}})
    route = resolve_endpoints(settings)["mine"]
    assert (route.slot.role, route.base_url, route.api_key) == ("other", OTHER_URL, "")


@pytest.mark.parametrize(
    ("section", "kind", "expected"),
    [("mine", "unknown", True), ("stt", "media", False), ("providers", "entry", False)],
)
def test_is_checkable_depends_on_section_kind(create_settings, section, kind, expected):
    config = {"model": MODEL, section: {"lab": {"model": "x", "base_url": OTHER_URL}}}
    settings = create_settings(config)
    route = resolve_endpoints(settings)[f"{section}.lab"]
    assert (classify_section(route), is_checkable_endpoint(settings, route)) == (kind, expected)
