"""Arithmetic on a parsed expression. No code is run, and every result is bounded."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

MAX_EXPRESSION_LENGTH = 500
MAX_RESULT_BITS = 4096
_MAX_ROUND_DIGITS = 100


def _compute_power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_RESULT_BITS:
        raise ValueError("the result is too large")
    return base**exponent


def _round_number(number: float, digits: int = 0) -> float:
    clamped_digits = max(-_MAX_ROUND_DIGITS, min(digits, _MAX_ROUND_DIGITS))
    return round(number, clamped_digits or None)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _compute_power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(math, name)
        for name in ("sqrt", "log", "log10", "exp", "sin", "cos", "tan", "floor", "ceil")
    },
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round_number,
}
_CONSTANTS = {"pi": math.pi, "e": math.e}


def calculate(expression: str) -> str:
    """Evaluate arithmetic, such as (120 + 180) / 5.5 or sqrt(2) ** 3."""
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ValueError(f"an expression may have up to {MAX_EXPRESSION_LENGTH} characters")
    tree = ast.parse(expression.strip().replace("^", "**"), mode="eval")
    return str(_evaluate_node(tree.body))


def _evaluate_node(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            result = number
        case ast.Name(id=name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op=operator_node, operand=operand) if type(operator_node) in _OPERATORS:
            result = _OPERATORS[type(operator_node)](_evaluate_node(operand))
        case ast.BinOp(left=left, op=operator_node, right=right) if (
            type(operator_node) in _OPERATORS
        ):
            result = _OPERATORS[type(operator_node)](_evaluate_node(left), _evaluate_node(right))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_evaluate_node, arguments))
        case _:
            raise ValueError(
                f"only numbers, + - * / // % ** and {', '.join(_FUNCTIONS)} are allowed"
            )
    if isinstance(result, complex):
        raise ValueError("the result is not a real number")
    if isinstance(result, int) and result.bit_length() > MAX_RESULT_BITS:
        raise ValueError("the result is too large")
    return result
