"""Helpers that decode and parse user input, and format values for messages."""

import re
from collections.abc import Iterable
from functools import lru_cache
lazy from difflib import get_close_matches

from profman.finding_codes import FindingCode
from profman.findings import create_error

BOM = "\ufeff"

_MIN_SECONDS_SHOWN_AS_MINUTES = 90
_MIN_SECONDS_SHOWN_AS_HOURS = 7200
_SUFFIX_MULTIPLIERS = {"": 1, "k": 1024, "m": 1024**2}


def decode_utf8(data: bytes, label: str) -> str:
    """Decode `data` as UTF-8. Raise `ProfmanError`, naming the file as `label`, if it is invalid."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as cause:
        line = data.count(b"\n", 0, cause.start) + 1
        raise create_error(
            FindingCode.FILE_NOT_UTF8,
            f"{label}, line {line}: the text is not UTF-8.",
            "Save the file as UTF-8.",
        ) from None


def normalize_file_text(text: str) -> str:
    """Return `text` without a byte-order mark, and with Unix line endings."""
    return re.sub("\r\n?", "\n", text.removeprefix(BOM))


def detect_newline(text: str) -> str:
    """Return the first line ending in `text`, or a line feed if it has none."""
    match = re.search("\r\n|\n|\r", text)
    return match.group() if match else "\n"


def find_close_matches(
    word: str, choices: Iterable[str], *, cutoff: float = 0.6, max_count: int = 3
) -> list[str]:
    """Return up to `max_count` of `choices` whose similarity to `word` is at least `cutoff`."""
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = _get_close_matches(word.lower(), tuple(choices_by_lowercase), max_count, cutoff)
    return [choices_by_lowercase[match] for match in matches]


@lru_cache(maxsize=256)
def _get_close_matches(
    word: str, choices: tuple[str, ...], max_count: int, cutoff: float
) -> tuple[str, ...]:
    return tuple(get_close_matches(word, choices, max_count, cutoff))


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean …?" with the `choices` similar to `word`, or an empty string."""
    matches = find_close_matches(word, choices)
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def format_list(items: Iterable[str], max_count: int = 8) -> str:
    """Join the first `max_count` of `items` with commas, and append the number of the rest."""
    names = list(items)
    text = ", ".join(names[:max_count])
    if len(names) > max_count:
        text += f" and {len(names) - max_count} more"
    return text


def format_count(number: int, noun: str) -> str:
    """Return `number` followed by `noun`, in the plural unless `number` is 1."""
    suffix = "" if number == 1 else "s"
    return f"{number:,} {noun}{suffix}"


def format_duration(seconds: float) -> str:
    """Return `seconds` rounded to seconds, minutes or hours, with the unit."""
    if seconds < _MIN_SECONDS_SHOWN_AS_MINUTES:
        return format_count(max(round(seconds), 1), "second")
    if seconds < _MIN_SECONDS_SHOWN_AS_HOURS:
        return format_count(round(seconds / 60), "minute")
    return f"{seconds / 3600:.1f} hours"


def parse_integer(text: str) -> int:
    """Parse `65536`, `65,536` or `64k` (k is 1024, as for context lengths), or raise `ValueError`."""
    match = re.fullmatch(r"([-+]?(?:\d+|\d{1,3}(?:[,_]\d{3})+)) ?([km]?)", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not an integer")
    return int(match[1].replace(",", "")) * _SUFFIX_MULTIPLIERS[match[2]]
