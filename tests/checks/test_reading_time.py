"""Tests of `profman.checks.reading_time`."""

import pytest

from profman.checks.reading_time import estimate_reading_seconds
from profman.facts import TokenRates


def test_estimate_equals_measurement_at_sample_length():
    rates = TokenRates(read=10, write=None, sample_tokens=500)
    assert estimate_reading_seconds(rates, None, 500) == pytest.approx(50)


def test_long_prompt_slows_cpu_more_than_gpu():
    rates = TokenRates(read=50, write=None, sample_tokens=100)
    cpu_seconds = estimate_reading_seconds(rates, None, 10_000)
    assert cpu_seconds > estimate_reading_seconds(rates, 1, 10_000) > 10_000 / 50
