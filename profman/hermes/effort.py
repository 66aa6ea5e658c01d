"""Parse, compare and clamp reasoning effort levels."""

from collections.abc import Collection
from typing import Any

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
DEFAULT_EFFORT = "medium"
"""The default of Hermes 1.0. Presets set it explicitly, so that an upgrade changes nothing."""


def parse_effort(value: Any) -> str | None:
    """Return the level in `EFFORTS` that `value` denotes, or None if it is invalid."""
    text = str(value).strip().lower()
    if text in ("false", "disabled", "off"):
        return "none"
    return text if value is not None and text in EFFORTS else None


def is_lower_effort(effort: str, other: str) -> bool:
    """Return whether `effort` and `other` are both known levels, and `effort` is the lower."""
    return effort in EFFORTS and other in EFFORTS and EFFORTS.index(effort) < EFFORTS.index(other)


def find_nearest_effort(effort: str, supported: Collection[str]) -> str | None:
    """Return the level of `supported` to send for `effort`, or None if none enables thinking.

    An effort below `medium` is rounded down and any other up, as far as `supported` allows.
    Rounding never gives `none`.
    """
    if effort in supported:
        return effort
    levels = [level for level in EFFORTS[1:] if level in supported]
    if not levels:
        return None
    if effort not in EFFORTS:
        return effort
    if is_lower_effort(effort, DEFAULT_EFFORT):
        return str(clamp_effort(effort, levels))
    return next((level for level in levels if is_lower_effort(effort, level)), levels[-1])


def clamp_effort(effort: Any, declared: list[Any]) -> Any:
    """Return the highest of the `declared` levels up to `effort`, or else the lowest of them."""
    levels = [level for level in EFFORTS[1:] if level in declared]
    if effort not in EFFORTS or effort in declared or not levels:
        return effort
    lower_levels = [level for level in levels if EFFORTS.index(level) < EFFORTS.index(effort)]
    return lower_levels[-1] if lower_levels else levels[0]
