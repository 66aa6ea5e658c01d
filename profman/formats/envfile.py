"""Read `.env` as Hermes does, and edit one variable without touching the other lines."""

import codecs
import io
import math
import re
from collections.abc import Mapping
from itertools import takewhile

lazy import charset_normalizer
lazy from dotenv.parser import Binding, parse_stream
lazy from dotenv.variables import parse_variables

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.formats.text import BOM, detect_newline, format_list

VARIABLE_REFERENCE = re.compile(r"\$\{ *(?:env:)?([^} ]+) *\}")
"""A variable reference in any syntax that a Hermes version expands. Group 1 is the name."""
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]
"""In Hermes's order of preference."""
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def decode_dotenv(data: bytes, label: str) -> str:
    """Decode a `.env` in any encoding that Hermes reads. Only a UTF-8 byte-order mark is kept."""
    if not data:
        return ""
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise create_error(
            FindingCode.FILE_NOT_UTF8,
            f"{label} is not a text file in a supported encoding.",
            "Save the file as UTF-8.",
        )
    bom = BOM if data.startswith(codecs.BOM_UTF8) else ""
    return bom + str(match).replace("\0", "")


def parse_dotenv(text: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of `text`, with `${NAME}` expanded from previous lines or `environ`."""
    values: dict[str, str] = {}
    for binding in _parse_bindings(text):
        if binding.key and binding.value is not None:
            values[binding.key] = _interpolate(binding.value, values, environ)
    return values


def get_referenced_variable(text: str) -> str:
    """Return the variable name if all of `text` is one `${NAME}` reference, or an empty string."""
    match = VARIABLE_REFERENCE.fullmatch(text)
    return match[1] if match else ""


def find_unparsable_lines(text: str) -> list[int]:
    """Return the numbers of the lines in `text` that Hermes cannot parse."""
    line_numbers = []
    for binding in _parse_bindings(text):
        if binding.error or _ends_in_escaped_quote(binding):
            leading_whitespace = re.split(r"\S", binding.original.string)[0]
            line_numbers.append(binding.original.line + leading_whitespace.count("\n"))
    return line_numbers


def get_assignment_lines(text: str) -> dict[str, str]:
    """Return the unexpanded assignment line of each variable in `text`, by name."""
    return {
        binding.key: binding.original.string.strip()
        for binding in _parse_bindings(text)
        if binding.key
    }


def set_variable(text: str, name: str, value: str | None) -> str:
    """Return `text` with the variable `name` set to `value`, or removed if `value` is None.

    Raise `ProfmanError` if `name` is invalid, or if Hermes would not read `value` back.
    """
    if value is None:
        return set_assignment_line(text, name, "")
    quoted_value = _quote_value(name, value)
    previous_line = get_assignment_lines(text).get(name, "")
    export_prefix = "export " if previous_line.startswith("export ") else ""
    # One of Hermes's parsers treats an inline comment as part of the value, so move it below.
    comment = re.search(r"[ \t]+#[^\r\n'\"]*\Z", previous_line)
    comment_line = detect_newline(text) + comment.group() if comment else ""
    edited = set_assignment_line(text, name, f"{export_prefix}{name}={quoted_value}{comment_line}")
    if parse_dotenv(edited, {}).get(name) != value or _follows_unclosed_quote(edited, name):
        lines = format_list(map(str, find_unparsable_lines(text)))
        message = f"Hermes would not read {name}, since a quote is unclosed in .env, line {lines}."
        raise create_error(FindingCode.ENV_UNREADABLE, message, "Correct that line.")
    return edited


def set_assignment_line(text: str, name: str, line: str) -> str:
    """Return `text` with `line` as the only assignment of `name`. An empty `line` removes it."""
    newline = detect_newline(text)
    pending_line = line + newline if line else ""
    pieces = []
    for binding in _parse_bindings(text):
        original = binding.original.string
        if binding.key != name:
            pieces.append(original)
            continue
        blank_lines = re.sub(r"[ \t]*\S.*", "", original, flags=re.DOTALL)
        pieces.append(blank_lines + pending_line)
        pending_line = ""
    body = "".join(pieces)
    if pending_line and body and body[-1] not in "\r\n":
        body += newline
    bom = BOM if text.startswith(BOM) else ""
    return bom + body + pending_line


def _ends_in_escaped_quote(binding: Binding) -> bool:
    """Return whether Hermes's python-dotenv would parse past the closing quote of `binding`."""
    quoted = re.match(r"[^=]*=[ \t]*['\"]", binding.original.string)
    return bool(quoted and binding.value and binding.value.endswith("\\"))


def _follows_unclosed_quote(text: str, name: str) -> bool:
    previous_bindings = takewhile(lambda binding: binding.key != name, _parse_bindings(text))
    return any(map(_ends_in_escaped_quote, previous_bindings))


def _parse_bindings(text: str) -> list[Binding]:
    if not text:
        return []
    return list(parse_stream(io.StringIO(text.removeprefix(BOM), newline="")))


def _interpolate(value: str, previous_values: Mapping[str, str], environ: Mapping[str, str]) -> str:
    if "${" not in value:
        return value
    variables = {**environ, **previous_values}
    return "".join(atom.resolve(variables) for atom in parse_variables(value))


def _quote_value(name: str, value: str) -> str:
    """Return `value` quoted so that python-dotenv and Hermes's own parser both read it unchanged."""
    if not VARIABLE_NAME.fullmatch(name):
        message = "The variable name is invalid."
        fix = "Pass the variable's name, such as MY_API_KEY, and not its value."
        raise create_error(FindingCode.VALUE_INVALID, message, fix)
    if problem := _find_value_problem(name, value):
        message = f"The value for {name} {problem}, which Hermes would not read back from .env."
        raise create_error(
            FindingCode.VALUE_INVALID,
            message,
            "Check that the value is complete and has no extra text.",
        )
    if re.fullmatch(r"[\w@%+=:,./-]*", value) or value.endswith("\\"):
        return value
    if not set(value) & set("'\\"):
        return f"'{value}'"
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _find_value_problem(name: str, value: str) -> str:
    """Return why `value` cannot be stored as the variable `name`, or an empty string."""
    is_credential = name.endswith(("_KEY", "_TOKEN", "_SECRET"))
    if "${" in value or not value.isprintable():
        return "contains a line break, a control character or '${'"
    if value.endswith("\\") and re.search(r"^[\s'\"#]|\s#", value):
        return "requires quoting and ends in a backslash"
    if is_credential and not value.isascii():
        return "contains a character that is not ASCII"
    if is_credential and re.search(r"_(KEY|TOKEN|SECRET|URL)=.", value):
        return "contains a second assignment"
    return ""
