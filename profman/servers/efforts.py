"""Read a model's effort levels from what its server reports."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from profman.formats import keypath
from profman.hermes.effort import DEFAULT_EFFORT, EFFORTS, is_lower_effort

TEMPLATE_VARIABLES = ("reasoning_effort", "reasoning_strength", "thinking_effort")
"""The names under which chat templates read the effort. llama.cpp itself sets the first two."""
_GRADED_EFFORTS = EFFORTS[1:]  # all but `none`
_COMMON_LEVELS = ("low", "medium", "high", "xhigh", "max")
_LIST_PREFIX = re.compile(r"\b(?:supported|supports|allowed|valid|expected|one of|\w+ be)\b")
_OFF_NAMES = ("none", "off", "no_think")
_OFF_SWITCH = re.compile(r"enable_thinking|\bthinking is (not )?(un)?defined")


class EffortLevels(NamedTuple):
    """The values for `Model.efforts` and `Model.default_effort`."""

    supported: tuple[str, ...]
    default: str = ""


def parse_thinking_metadata(thinking: Any) -> EffortLevels | None:
    """Convert `thinking` of Ollama's `/api/show`, whose values mix booleans and names."""
    values = keypath.get_value(thinking, ("values",))
    if not isinstance(values, list) or not values:
        return None
    default = keypath.get_value(thinking, ("default",))
    named_levels = [level for level in _GRADED_EFFORTS if level in values]
    if default is True or (not named_levels and any(values)):
        levels = _add_default_mode(named_levels)
    else:
        levels = EffortLevels(tuple(named_levels), default if default in named_levels else "")
    if False in values:
        return levels._replace(supported=("none", *levels.supported))
    return levels


def parse_template_levels(template: str, listed: Any, rejected: Any) -> EffortLevels:
    """Return the levels of a llama.cpp chat template that reads an effort.

    `listed` are the levels that render differently from an unknown one, and `rejected` those that
    raise an error. Either is None if the server does not report it.
    """
    listed = listed if isinstance(listed, list) else []
    rejected = rejected if isinstance(rejected, list) else []
    quoted_words = set(re.findall(r"""['"](\w+)['"]""", template))
    named_levels = [level for level in _GRADED_EFFORTS if level in listed]
    if not named_levels or {"minimal", *_COMMON_LEVELS} <= set(named_levels):
        # A template that prints any value does not show which ones the model was trained on.
        known_levels = (
            level for level in _GRADED_EFFORTS if level in _COMMON_LEVELS or level in quoted_words
        )
        levels = EffortLevels(tuple(known_levels))
    else:
        levels = _add_template_fallback(named_levels, quoted_words - set(rejected), rejected)
    # The server does not test `ultra`, and Hermes sends it as `max`.
    excluded = (*rejected, "ultra")
    supported = tuple(level for level in levels.supported if level not in excluded)
    has_switch = (
        not template or _OFF_SWITCH.search(template) or quoted_words.intersection(_OFF_NAMES)
    )
    if has_switch:
        supported = ("none", *supported)
    return EffortLevels(supported, levels.default if levels.default in supported else "")


def parse_listed_levels(error_message: str, rejected_effort: str) -> list[str]:
    """Return the levels that the error for `rejected_effort` lists as supported."""
    _, *clauses = _LIST_PREFIX.split(error_message.lower())
    words = set(re.findall(r"[\w-]+", " ".join(clauses)))
    if words.intersection(_OFF_NAMES):
        words.add("none")
    return [level for level in EFFORTS if level in words and level != rejected_effort]


def _add_template_fallback(
    named_levels: list[str], quoted_words: Collection[str], rejected: Collection[str]
) -> EffortLevels:
    """Add the mode that a template uses for a level that it neither lists nor rejects."""
    # The server lists the highest of equivalent levels, so any higher level is the fallback.
    higher_levels = [
        level
        for level in EFFORTS
        if level in quoted_words and is_lower_effort(named_levels[-1], level)
    ]
    if higher_levels:
        return EffortLevels((*named_levels, *higher_levels), higher_levels[-1])
    has_reduced_modes_only = not is_lower_effort(DEFAULT_EFFORT, named_levels[-1])
    if has_reduced_modes_only or not (rejected or DEFAULT_EFFORT in named_levels):
        return _add_default_mode(named_levels)
    return EffortLevels(tuple(named_levels))


def _add_default_mode(named_levels: list[str]) -> EffortLevels:
    """Return `named_levels` plus a level for the default mode, which every other level selects.

    A named level up to `medium` requests less thinking than that mode, and a higher one more.
    """
    default = "high" if DEFAULT_EFFORT in named_levels else DEFAULT_EFFORT
    supported = {*named_levels, default}
    if not any(is_lower_effort(DEFAULT_EFFORT, level) for level in named_levels):
        supported.update(EFFORTS[EFFORTS.index(default) :])
    return EffortLevels(tuple(level for level in EFFORTS if level in supported), default)
