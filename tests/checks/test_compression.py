"""Tests of `profman.checks.compression`."""

import pytest

from tests.helpers.local_configs import URL
from tests.support import get_finding_codes, get_finding_text


@pytest.fixture(autouse=True)
def _create_profile(home):
    home.create_local_profile("p", URL, "m", context_length=65_536)


def test_max_tokens_that_exceeds_remaining_context_warns_until_fixed(offline):
    result = offline.set_route("p", max_tokens=16_384)
    text = get_finding_text(result, "compression-too-late")
    assert "leaves only 9,831" in text and "--compress-at 49152" in text
    offline.set_route("p", compress_at=49_152)
    assert not get_finding_codes(offline.check("p"))


def test_high_threshold_warns_without_max_tokens(offline):
    assert "compression-too-late" in get_finding_codes(offline.set_route("p", compress_at=65_000))


def test_threshold_above_that_of_gateway_warns(offline):
    result = offline.set_route("p", compress_at=60_000)
    assert get_finding_codes(result) == ["compression-ineffective"]
    assert "already compresses at 55,705" in get_finding_text(result, "compression-ineffective")


def test_low_ratio_is_reported_after_context_length_is_lowered(offline):
    offline.set_route("p", context=262_144, compress_at=110_000)
    result = offline.set_route("p", context=131_072)
    assert "--compress-at 110000" in get_finding_text(result, "compression-ineffective")
    assert not get_finding_codes(offline.set_route("p", compress_at=110_000))


def test_live_check_uses_served_context_length(pm, liam):
    assert "compression-too-late" in get_finding_codes(pm.set_route("liam", max_tokens=16_384))


def test_legacy_default_is_note_until_tokens_are_reserved(offline, old_hermes):
    result = offline.check("p")
    assert "compression-too-late" in get_finding_codes(result, "note")
    assert "model.max_tokens 8192" in get_finding_text(result, "compression-too-late")
    offline.set_config("p", "model.max_tokens", 8192)
    assert not get_finding_text(offline.check("p"), "compression-too-late")


def test_threshold_below_fixed_prompt_warns_until_prompt_is_shortened(offline):
    assert get_finding_codes(offline.set_route("p", compress_at=8000)) == ["compression-too-early"]
    offline.set_route("p", toolsets="lean")
    assert not get_finding_codes(offline.check("p"))


@pytest.mark.parametrize(
    ("compression", "expected"),
    [
        ({"threshold_tokens": 70_000}, "--compress-at 55705"),
        ({"threshold_tokens": 40_000, "enabled": False}, "config unset p compression.enabled"),
        (
            {"threshold_tokens": 60_000, "model_thresholds": {"m": 0.9}},
            "compression.model_thresholds.m is lower",
        ),
    ],
)
def test_ineffective_threshold_is_reported_with_its_cause(offline, home, compression, expected):
    home.create_local_profile(
        "p", URL, "m", context_length=65_536, extra={"compression": compression}
    )
    for result in (offline.check("p"), offline.show("p")):
        assert expected in get_finding_text(result, "compression-ineffective")


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [(12_000, "below 16,000"), (50_000, "compression.threshold_tokens is lower")],
)
def test_ineffective_delegate_threshold_is_reported(offline, tokens, expected):
    offline.set_route("p", compress_at=40_000)
    result = offline.set_delegate("p", model="c", compress_at=tokens)
    assert expected in get_finding_text(result, "compression-ineffective")


@pytest.mark.parametrize(("max_tokens", "expected"), [(None, 55_705), (16_384, 49_152)])
def test_high_threshold_has_one_fix_that_ends_all_warnings(offline, max_tokens, expected):
    result = offline.set_route("p", compress_at=64_000, max_tokens=max_tokens)
    fixes = {str(finding.fix) for finding in result.findings if finding.level == "warning"}
    assert fixes == {f"profman route set p --compress-at {expected}"}
    offline.set_route("p", compress_at=expected)
    assert not get_finding_codes(offline.check("p"))
