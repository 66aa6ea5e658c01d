"""Decide whether one name is a misspelling of another."""

import re
from collections.abc import Iterable

_MIN_LENGTH_FOR_ONE_TYPO = 4
_MIN_LENGTH_FOR_TWO_TYPOS = 12
_MAX_DISTANCE = 3


def find_near_misses(word: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that `word` is a typo of, the closest first."""
    distances = {name: _measure_distance(word, name) for name in names if name != word}
    matches = [name for name, distance in distances.items() if distance <= _get_tolerance(name)]
    return sorted(matches, key=distances.__getitem__)


def _get_tolerance(name: str) -> int:
    if len(name) < _MIN_LENGTH_FOR_ONE_TYPO:
        return 0
    return 1 if len(name) < _MIN_LENGTH_FOR_TWO_TYPOS else 2


def _measure_distance(word: str, name: str) -> int:
    """Return the edit distance, ignoring case and separators, capped at `_MAX_DISTANCE`."""
    left, right = (re.sub(r"[-_ ]", "", text.lower()) for text in (word, name))
    if left == right:
        return 0
    # `v3` and `v2`, or `min_size` and `max_size`, are distinct names and not typos.
    if _mask_variants(word) == _mask_variants(name):
        return _MAX_DISTANCE
    return _count_edits(left, right, limit=_MAX_DISTANCE)


def _mask_variants(name: str) -> str:
    return re.sub(r"\d+|min|max|(?<=_)(ms|s|[kmg]b)$", "#", name.lower())


def _count_edits(left: str, right: str, limit: int) -> int:
    """Return the insertions, deletions, substitutions and transpositions needed, up to `limit`."""
    while left and right and left[0] == right[0]:
        left = left[1:]
        right = right[1:]
    if not left or not right or limit == 0 or abs(len(left) - len(right)) >= limit:
        return min(max(len(left), len(right)), limit)
    remainders = [(left[1:], right), (left, right[1:]), (left[1:], right[1:])]
    if left[1::-1] == right[:2]:
        remainders.append((left[2:], right[2:]))
    return 1 + min(_count_edits(*remainder, limit - 1) for remainder in remainders)
