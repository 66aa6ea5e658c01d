"""Parse and format durations such as `90s`, `1h30m` and `forever`."""

import math
import re
from fractions import Fraction
from typing import Any

FOREVER = "forever"
_UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86_400),
}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_TERM = re.compile(rf"({_NUMBER}) *([a-z]+) *")


def parse_duration(value: Any) -> float | None:
    """Return the seconds in `value`, or None unless it is a whole, non-negative number of them.

    A number without a unit is in seconds. `forever` and Ollama's `-1` give `math.inf`.
    """
    if type(value) not in (str, int, float):
        return None
    text = str(value).strip().lower()
    if text in (FOREVER, "-1"):
        return math.inf
    if re.fullmatch(_NUMBER, text):
        text += "s"
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text):
        return None
    if any(unit not in _UNIT_SECONDS for _, unit in terms):
        return None
    seconds = sum(Fraction(number) * _UNIT_SECONDS[unit] for number, unit in terms)
    return int(seconds) if seconds.is_integer() else None


def format_go_duration(seconds: float) -> str:
    """Return `seconds` rounded and in Go's syntax, such as `1h30m`, or `forever` if infinite."""
    if seconds == math.inf:
        return FOREVER
    total_minutes, remainder = divmod(round(seconds), 60)
    hours, minutes = divmod(total_minutes, 60)
    counts = {"h": hours, "m": minutes, "s": remainder}
    return "".join(f"{count}{unit}" for unit, count in counts.items() if count) or "0s"
