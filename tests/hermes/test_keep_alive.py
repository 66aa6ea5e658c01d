"""Tests of `profman.hermes.keep_alive`."""

import pytest

from profman.hermes.keep_alive import FIELDS, decode_field, encode_field, normalize_keep_alive


@pytest.mark.parametrize(
    ("value", "expected"), [(90, "1m30s"), ("24d", "576h"), ("25d", None), (0, None)]
)
def test_normalize_keep_alive_limits_range(value, expected):
    assert normalize_keep_alive(value) == expected


@pytest.mark.parametrize("name", FIELDS)
@pytest.mark.parametrize("duration", ["1s", "1h30m", "576h", "forever"])
def test_field_round_trips_duration(name, duration):
    assert decode_field(name, encode_field(name, duration)) == duration


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("keep_alive", "-1m", "forever"),
        ("keep_alive", 300, "5m"),
        ("keep_alive", "300", None),
        ("keep_alive", "1d", None),
        ("keep_alive", "forever", None),
        ("ttl", "5m", None),
        ("ttl", -1, None),
    ],
)
def test_decode_field_accepts_only_server_syntax(name, value, expected):
    assert decode_field(name, value) == expected
