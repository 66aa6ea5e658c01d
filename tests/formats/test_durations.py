"""Tests of `profman.formats.durations`."""

import math
import random

import pytest

from profman.formats.durations import format_go_duration, parse_duration

SEED = 20270109
CASE_COUNT = 2000


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("30m", 1800),
        ("1h30m", 5400),
        (" 1 Hour 30 min ", 5400),
        ("1.1h", 3960),
        ("2d", 172_800),
        ("90", 90),
        (90, 90),
        (90.0, 90),
        ("Forever", math.inf),
        (-1, math.inf),
    ],
)
def test_parse_duration_accepts_common_spellings(value, expected):
    assert parse_duration(value) == expected


@pytest.mark.parametrize(
    "value",
    ["", "m", "1h30", "-5m", "5ms", "0.5s", "1,5h", "1e3", "٣m", "9" * 5000, True, math.nan, [5]],
    ids=lambda value: repr(value)[:10],
)
def test_parse_duration_rejects_invalid_value(value):
    assert parse_duration(value) is None


def test_random_durations_round_trip():
    generator = random.Random(SEED)
    for _ in range(CASE_COUNT):
        days, hours, minutes, seconds = (generator.randrange(100) for _ in range(4))
        terms = [f"{days}d", f"{hours}h", f"{minutes}min", f"{seconds}s"]
        expected = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        assert parse_duration(generator.choice(("", " ")).join(terms)) == expected
        assert parse_duration(format_go_duration(expected)) == expected


def test_random_text_is_rejected_or_round_trips():
    generator = random.Random(SEED)
    for _ in range(CASE_COUNT):
        text = "".join(generator.choices("0159.hmsd -", k=generator.randrange(8)))
        if (seconds := parse_duration(text)) is not None:
            assert parse_duration(format_go_duration(seconds)) == seconds
