"""Reject command lines that the parser would accept with an unintended meaning."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import Any

from profman.finding_codes import FindingCode
from profman.findings import create_error

_FLAG_PATTERN = re.compile(r"--[A-Za-z][\w-]*(=.*)?|-[A-Za-z]")
_PROSE_OPTIONS = ("--description", "--text")


def validate_option_values(arguments: Sequence[str], parameters: Iterable[Any]) -> None:
    """Raise a usage error if an option of `parameters` has a flag or an empty string as its value.

    `arguments` is the command line as typed. An unset shell variable causes both mistakes.
    """
    options = {
        name
        for parameter in parameters
        if parameter.param_type_name == "option" and not parameter.is_flag
        for name in parameter.opts
    }
    tokens = list(takewhile(lambda token: token != "--", arguments))
    for token, next_token in pairwise([*tokens, None]):
        name, separator, inline_value = str(token).partition("=")
        value = inline_value if separator else next_token
        if name not in options or value is None:
            continue
        if not value.strip() and name not in _PROSE_OPTIONS:
            raise create_error(
                FindingCode.USAGE,
                f"The value of {name} is empty.",
                "Specify a value, or omit the option.",
            )
        if not separator and _FLAG_PATTERN.fullmatch(value):
            flag = value.partition("=")[0]
            message = f"{name} requires a value, but is followed by the flag {flag}."
            raise create_error(
                FindingCode.USAGE, message, f"To pass the flag as the value, write {name}={flag}."
            )


def validate_positional_values(values: dict[str, Any], parameters: Iterable[Any]) -> None:
    """Raise a usage error if a positional argument in `values` is an empty string."""
    for parameter in parameters:
        if parameter.param_type_name != "argument":
            continue
        value = values.get(parameter.name)
        tokens = list(value) if isinstance(value, list | tuple) else [value]
        metavar = parameter.metavar or parameter.name.upper()
        if metavar.endswith("VALUE"):
            tokens = tokens[:-1]
        if any(isinstance(token, str) and not token.strip() for token in tokens):
            raise create_error(
                FindingCode.USAGE,
                f"An argument for {metavar} is empty.",
                "Specify a non-empty value.",
            )
