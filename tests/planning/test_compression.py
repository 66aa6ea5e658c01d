"""Tests of `profman.planning.compression`."""

from pathlib import Path

import pytest

from tests.helpers.fleets import write_fleet
from tests.helpers.local_configs import URL
from tests.support import assert_rejected, get_finding_codes, get_finding_text


@pytest.fixture(autouse=True)
def _create_profile(home):
    home.create_local_profile("p", URL, "m", context_length=131_072)


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (40_000, {"threshold_tokens": 40_000}),
        (110_000, {"threshold_tokens": 110_000, "threshold": 0.84}),
    ],
)
def test_compress_at_raises_ratio_only_if_needed(offline, home, tokens, expected):
    assert not get_finding_codes(offline.set_route("p", compress_at=tokens))
    assert home.read_config("p")["compression"] == expected
    assert offline.show("p").routes["main"].compress_at == tokens


def test_compress_at_uses_served_context_length(pm, home, liam):
    pm.set_route("liam", compress_at=60_000)
    assert home.read_config("liam")["compression"]["threshold"] == 0.92


def test_compress_at_writes_exact_ratio_on_legacy_hermes(offline, home, old_hermes):
    offline.set_route("p", max_tokens=8192, compress_at=100_000)
    assert list(home.read_config("p")["compression"]) == ["threshold"]
    assert offline.show("p").routes["main"].compress_at == 100_000


def test_compress_at_below_legacy_minimum_warns_and_writes_nothing(offline, home, old_hermes):
    result = offline.set_route("p", compress_at=40_000)
    assert "at 98,304 tokens, not 40,000" in get_finding_text(result, "compression-ineffective")
    assert "compression" not in home.read_config("p")


def test_compress_at_of_delegate_leaves_main_threshold(offline, home):
    offline.set_delegate("p", model="c", compress_at="20k")
    routes = offline.show("p").routes
    assert (routes["main"].compress_at, routes["delegate"].compress_at) == (98_304, 20_480)
    offline.clear_delegate("p")
    assert "delegation" not in home.read_config("p")


def test_compress_at_is_not_written_for_standalone_profile(offline, home):
    result = offline.set_route("p", runtime="standalone", compress_at=4000)
    assert "only Hermes" in get_finding_text(result, "intent-not-carried")
    assert "compression" not in home.read_config("p")


def test_compress_at_rejects_invalid_value(offline, home):
    with assert_rejected("value-invalid", home):
        offline.set_route("p", compress_at=0.8)


def test_compress_at_of_preset_is_reverted_by_next_preset(offline, home):
    Path("late.toml").write_text("compress_at = 110000\n")
    offline.apply_preset("late.toml", "p")
    assert offline.show("p").routes["main"].compress_at == 110_000
    offline.apply_preset("fast", "p")
    assert "compression" not in home.read_config("p")


@pytest.mark.parametrize("version", ["0.19.0", "1.0.7"])
def test_compress_at_survives_capture_and_apply(offline, home, on_hermes, version):
    on_hermes(version)
    offline.set_route("p", compress_at=110_000)
    text = offline.capture("p").text
    assert "compress_at = 110000" in text
    offline.apply(write_fleet(text.replace("profiles.p", "profiles.q")))
    assert home.read_config("q")["compression"] == home.read_config("p")["compression"]


@pytest.mark.parametrize("original", [{}, {"threshold": 0.8}])
def test_lower_compress_at_reverts_raised_ratio(offline, home, original):
    home.create_local_profile(
        "p", URL, "m", context_length=131_072, extra={"compression": original}
    )
    offline.set_route("p", compress_at=120_000)
    offline.set_route("p", compress_at=110_000)
    assert not offline.set_route("p", compress_at=110_000).saved
    offline.set_route("p", compress_at=40_000)
    assert home.read_config("p")["compression"] == original | {"threshold_tokens": 40_000}


def test_lower_compress_at_keeps_edited_ratio(offline, home):
    offline.set_route("p", compress_at=110_000)
    offline.set_config("p", "compression.threshold", 0.8)
    offline.set_route("p", compress_at=40_000)
    assert home.read_config("p")["compression"]["threshold"] == 0.8


def test_unsetting_both_keys_restores_default_threshold(offline):
    offline.set_route("p", compress_at=110_000)
    offline.unset_config("p", "compression.threshold_tokens")
    offline.unset_config("p", "compression.threshold")
    assert offline.show("p").routes["main"].compress_at == 98_304
