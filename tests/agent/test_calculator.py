"""Tests of `profman.agent.calculator`."""

import pytest

from profman.agent.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "result"),
    [("(120 + 180) / 6", "50.0"), ("2^10", "1024"), ("round(sqrt(2), 2)", "1.41"), ("-7 % 3", "2")],
)
def test_calculate_evaluates_arithmetic(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os')",
        "(1).real",
        "'a' * 9",
        "9**9**9",
        "2**4000 * 2**4000",
        "1 << 10**9",
        "[1] * 9",
        "1+" * 400 + "1",
        "lambda: 1",
        "(-8)**0.5",
    ],
)
def test_calculate_rejects_code_and_oversized_or_complex_results(expression):
    with pytest.raises(ValueError, match=r"only numbers|too large|characters|real"):
        calculate(expression)
