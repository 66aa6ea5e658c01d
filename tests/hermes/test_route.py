"""Tests of `profman.hermes.route`."""

import pytest

from profman.hermes.route import MAIN, Route, Slot
from tests.helpers.local_configs import URL
from tests.support import LEGACY_RULES


def create_route(slot=MAIN, standalone=False, **fields):
    return Route(LEGACY_RULES, "p", slot, standalone, **({"provider": "custom"} | fields))


@pytest.mark.parametrize(
    ("url", "api_key", "expected"),
    [
        (URL, "a-key", False),
        ("https://llm.example.org/v1", "a-key", True),
        ("https://llm.example.org/v1", "no-key-required", False),
        ("https://openrouter.ai/api/v1", "", True),
    ],
)
def test_may_charge_requires_vendor_or_public_url_with_key(url, api_key, expected):
    assert create_route(base_url=url, check_url=url, api_key=api_key).may_charge is expected


@pytest.mark.parametrize(
    ("task", "expected"), [("compression", 64000), ("review", 64000), ("vision", 0)]
)
def test_min_context_length_depends_on_task_and_runtime(task, expected):
    slot = Slot.create(task, "auxiliary", ("auxiliary", task))
    assert create_route(slot).min_context_length == expected
    assert create_route(slot, standalone=True).min_context_length == 0


def test_probe_skip_reason_names_invalid_url_or_api_mode():
    assert create_route(check_url=URL).probe_skip_reason == ""
    assert "URL" in create_route(check_url="lab").probe_skip_reason
    route = create_route(check_url=URL, api_mode="bedrock_converse")
    assert "bedrock_converse" in route.probe_skip_reason


def test_repr_omits_credentials():
    route = create_route(api_key="made-up", key_reference="made-up", headers={"X-Key": "made-up"})
    assert "made-up" not in repr(route)
