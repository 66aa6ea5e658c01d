"""Memoize a pure function of a config by top-level section.

An edit changes few sections, and the profiles of a root have many in common. The cache key is the
section's content, so an entry cannot become stale.
"""

import marshal
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from profman.formats import keypath

MAX_CACHED_SECTIONS = 512


def cache_by_content[T](function: Callable[..., T]) -> Callable[..., T]:
    """Memoize `function`, which takes config data and any hashable positional arguments.

    Its result must depend on nothing else, and must be immutable.
    """

    @lru_cache(maxsize=MAX_CACHED_SECTIONS)
    def call_cached(serialized: bytes, *arguments: Hashable) -> T:
        return function(marshal.loads(serialized), *arguments)

    def call_function(data: Any, *arguments: Hashable) -> T:
        if serialized := keypath.serialize_data(data):
            return call_cached(serialized, *arguments)
        return function(data, *arguments)

    return call_function


def cache_by_section[T](function: Callable[..., Iterable[T]]) -> Callable[..., Iterator[T]]:
    """Return a generator function that calls `function` on each section of a config, in order.

    `function` receives a mapping with one key, and is memoized by `cache_by_content`. A config
    that is not a mapping is passed as it is.
    """

    @cache_by_content
    def list_items(section: Any, *arguments: Hashable) -> tuple[T, ...]:
        return tuple(function(section, *arguments))

    def iter_items(config: Any, *arguments: Hashable) -> Iterator[T]:
        if not isinstance(config, dict):
            yield from function(config, *arguments)
            return
        for name, value in config.items():
            yield from list_items({name: value}, *arguments)

    return iter_items
