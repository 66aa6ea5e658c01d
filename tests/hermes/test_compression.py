"""Tests of `profman.hermes.compression`."""

import pytest

from profman.hermes.compression import compute_threshold
from profman.hermes.resolve import resolve_routes
from tests.helpers.compression_cases import CASES
from tests.helpers.local_configs import URL
from tests.support import LEGACY_RULES

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def compute_slot_threshold(settings, slot="main", context_length=None):
    return compute_threshold(settings, resolve_routes(settings)[slot], context_length)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_compute_threshold_follows_rules_of_each_version(create_settings, case):
    config = case.build_config(URL)
    assert compute_slot_threshold(create_settings(config)).value == case.threshold
    legacy_settings = create_settings(config, rules=LEGACY_RULES)
    assert compute_slot_threshold(legacy_settings).value == case.legacy_threshold


@pytest.mark.parametrize(
    ("sections", "value", "source"),
    [
        ({}, 98_304, "default"),
        ({"compression": {"threshold": 0.8}}, 104_857, "compression.threshold"),
        ({"compression": {"threshold": float("inf")}}, 111_411, "default"),
        ({"compression": {"threshold": "high", "threshold_tokens": []}}, 98_304, "default"),
        ({"compression": {"enabled": False}}, None, "compression.enabled"),
        ({"context": {"engine": "lcm"}}, None, "context.engine"),
        (
            {"auxiliary": {"compression": {"context_length": 65_536}}},
            65_536,
            "auxiliary.compression.context_length",
        ),
    ],
)
def test_compute_threshold_names_decisive_key(create_settings, sections, value, source):
    settings = create_settings({"model": MODEL | {"context_length": 131_072}, **sections})
    threshold = compute_slot_threshold(settings)
    assert (threshold.value, str(threshold.source)) == (value, source)


@pytest.mark.parametrize(
    ("limit", "context_length", "expected"),
    [(None, None, None), (54_400, None, 54_400), (60_000, None, None), (60_000, 65_536, 55_705)],
)
def test_compute_threshold_without_configured_context_length(
    create_settings, limit, context_length, expected
):
    settings = create_settings({"model": MODEL, "compression": {"threshold_tokens": limit}})
    assert compute_slot_threshold(settings, context_length=context_length).value == expected


@pytest.mark.parametrize(
    ("limit", "expected"), [(20_000, 20_000), (15_999, 40_000), (50_000, 40_000), ("20000", 40_000)]
)
def test_compute_threshold_applies_valid_delegate_limit_to_delegate_only(
    create_settings, limit, expected
):
    delegation = {"model": "c", "compression_threshold_tokens": limit}
    settings = create_settings(
        {"model": MODEL, "compression": {"threshold_tokens": 40_000}, "delegation": delegation}
    )
    assert compute_slot_threshold(settings, "delegate").value == expected
    assert compute_slot_threshold(settings).value == 40_000


def test_compute_threshold_is_unset_for_standalone_profile(create_settings):
    settings = create_settings({"model": MODEL | {"context_length": 8192}}, standalone=True)
    threshold = compute_slot_threshold(settings)
    assert not threshold and not threshold.source
