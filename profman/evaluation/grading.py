"""Test whether an answer contains an expected number, phrase or pattern, ignoring formatting."""

import re
import unicodedata
from decimal import Decimal

lazy import regex

from profman.finding_codes import FindingCode
from profman.findings import create_error

PATTERN_TIMEOUT_SECONDS = 1.0
_EQUIVALENT_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u201b\u02bc\u2032\u00b4", "'"),
        **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
        **dict.fromkeys("\u00ad\u200b\u2060\ufeff"),
        "\u2044": "/",
    }
)
_EMPHASIS = re.compile(r"(?<!\d)(?:\*+|(?<![^\W_])_+)|(?:\*+|_+(?![^\W_]))(?!\d)")
"""Asterisks and underscores, except those between digits or inside a word."""
_MARKUP = re.compile(r"`+|\\[,;! ]|\\(?=[$%])|\\(?:boxed|text\w*|math\w+)\b")
_LIST_MARKER = re.compile(r"(?m)^[ \t]*\d{1,2}[.)][ \t]+(?=\S)")
_MIXED_FRACTION = re.compile("(?<=\\d)(?=[\u00bc-\u00be\u2150-\u215e])")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_DECIMAL_COMMA = re.compile(
    r"""(?x)
    (?<!\d)(?<!\d[.,])
    (?![1-9]\d{0,2},\d{3}(?!\d))
    (?P<integer>\d{1,3}(?:\.\d{3})+|\d+),(?P<fraction>\d++)
    (?![.,]\d)
    """
)
"""Matches "0,5" and "1.234,5", but neither the thousands in "1,500" nor the list "1,2,4"."""
_BARE_DECIMAL_POINT = re.compile(r"(?<![\w.)\]])\.(?=\d)")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_NUMBER = r"""(?x)
    (?P<sign>(?<![\p{Latin}\p{Cyrillic}\d)%-])-)?
    (?:(?(sign)[a-zA-Z]{0,3})\p{Sc}(?(sign)[ ]?))?
    (?P<late_sign>(?<=\p{Sc})-)?
    (?<![\p{Latin}\p{Cyrillic}\d_^]|\d\.)
    (?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?+|(?<!\.)\.\d++)
    (?:[eE](?P<exponent>[-+]?\d{1,3})(?!\d))?
    (?:(?:[ ](?P<numerator>\d++))?/(?P<denominator>[1-9]\d*+))?
    (?:[ ](?P<scale>hundred|thousand|million|billion|trillion)\b)?
"""
_WORD_CHARACTER = (
    r"[[\p{L}\p{N}\p{M}]--"
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
)
"""Matches a word character, except in scripts that do not separate words with spaces."""
_NEGATION_SUFFIX = r"(?<=n)'t\b"
"""Matches the end of "can't" or "won't", which contain neither "can" nor "won"."""
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBER_WORD = (
    r"(?<!\b(?:no|any|some|every|each|which|this|that|the) (?=one\b))"
    r"\b(?:(?P<tens>\L<tens>)(?:[- ](?P<units>\L<units>))?|(?P<units>\L<units>))\b"
)
"""Matches a number word, except "one" as a pronoun."""


def contains_expected(answer: str, expected: str) -> bool:
    """Return whether `answer` contains `expected`: a number by value, text as whole words."""
    answer = _normalize_text(answer)
    expected = _normalize_text(expected).strip() or expected
    if number := regex.fullmatch(_NUMBER, expected.removeprefix("+")):
        return _parse_number(number) in _list_numbers(answer)
    if re.fullmatch("[A-Z]", expected):
        return _contains_phrase(answer, expected) or answer.strip(" .()") == expected.lower()
    return _contains_phrase(_fold_case(answer), _fold_case(expected))


def contains_pattern(answer: str, pattern: str) -> bool:
    """Return whether the regular expression `pattern` is found in `answer`.

    Raises:
        ProfmanError: `pattern-timeout`, if the search exceeds `PATTERN_TIMEOUT_SECONDS`.
    """
    variants = dict.fromkeys([answer, answer.translate(_EQUIVALENT_CHARACTERS)])
    try:
        return any(
            regex.search(pattern, text, timeout=PATTERN_TIMEOUT_SECONDS) for text in variants
        )
    except TimeoutError:
        message = (
            f"The search for {pattern!r} in an answer timed out "
            f"(timeout: {PATTERN_TIMEOUT_SECONDS:g} s), so it counts as no match."
        )
        fix = "Remove the nested repetition from the pattern."
        raise create_error(FindingCode.PATTERN_TIMEOUT, message, fix) from None


def _normalize_text(text: str) -> str:
    """Remove the markup and the typography of `text`."""
    text = _THOUSANDS_SPACE.sub("", text.replace("{,}", ","))
    # NFKC would turn a full-width comma, which only separates items, into a decimal one.
    text = _DECIMAL_COMMA.sub(_format_decimal_point, text)
    # NFKC would join a superscript to the digits before it.
    text = re.sub("(?=[\u00b2\u00b3\u00b9\u2070-\u2079])", "^", text)
    text = _MIXED_FRACTION.sub(" ", text)
    # NFKC would split an acute accent that is used as an apostrophe, and it produces new dashes.
    text = text.translate(_EQUIVALENT_CHARACTERS)
    text = unicodedata.normalize("NFKC", text).translate(_EQUIVALENT_CHARACTERS)
    text = _BARE_DECIMAL_POINT.sub("0.", text)
    text = _LATEX_FRACTION.sub(r"\1/\2", text)
    return _MARKUP.sub("", _EMPHASIS.sub("", text))


def _format_decimal_point(match: re.Match[str]) -> str:
    integer = match["integer"].replace(".", "")
    return f"{integer}.{match['fraction']}"


def _fold_case(text: str) -> str:
    # `casefold` turns the Turkish capital dotted I into an "i" and a combining dot.
    return text.casefold().replace("i\u0307", "i")


def _list_numbers(text: str) -> list[Decimal]:
    """Return the numbers in `text`. A number word counts only if `text` has no digits."""
    text = text.lower()
    if len(_LIST_MARKER.findall(text)) > 1:
        text = _LIST_MARKER.sub("", text)
    if not re.search(r"\d", text):
        text = regex.sub(_NUMBER_WORD, _format_number_word, text, tens=_TENS, units=_UNITS)
    text = re.sub(r"(?<![\d)] )\b(minus|negative) (?=[$\d.])", "-", text)
    return [_parse_number(match) for match in regex.finditer(_NUMBER, text)]


def _format_number_word(match: regex.Match[str]) -> str:
    tens = 10 * (_TENS.index(match["tens"]) + 2) if match["tens"] else 0
    return str(tens + _UNITS.index(match["units"] or "zero"))


def _parse_number(match: regex.Match[str]) -> Decimal:
    digits = match["digits"].replace(",", "")
    number = Decimal(f"{digits}e{match['exponent'] or 0}")
    if match["numerator"]:
        number += Decimal(match["numerator"]) / Decimal(match["denominator"])
    elif match["denominator"]:
        number /= Decimal(match["denominator"])
    number = number.scaleb(_SCALES.get(match["scale"], 0))
    return -number if match["sign"] or match["late_sign"] else number


def _contains_phrase(text: str, phrase: str) -> bool:
    pattern = r"\s+".join(regex.escape(word) for word in phrase.split())
    if regex.match(_WORD_CHARACTER, phrase[:1], regex.V1):
        pattern = f"(?<!{_WORD_CHARACTER}){pattern}"
    if regex.match(_WORD_CHARACTER, phrase[-1:], regex.V1):
        pattern = f"{pattern}(?!{_WORD_CHARACTER}|{_NEGATION_SUFFIX})"
    inner_offsets = _find_offsets_inside_numbers(text) if re.search(r"\d", phrase) else set()
    matches = regex.finditer(pattern, text, regex.V1, overlapped=True)
    return any(inner_offsets.isdisjoint(match.span()) for match in matches)


def _find_offsets_inside_numbers(text: str) -> set[int]:
    """Return the offsets at which a match would cut a number of `text`, or omit its sign."""
    offsets: set[int] = set()
    for number in regex.finditer(_NUMBER, text):
        is_negative = number["sign"] or number["late_sign"]
        start = number.start() if is_negative else number.start("digits")
        offsets.update(range(start + 1, number.end()))
    return offsets
