"""A thread-safe cache of results and errors that lasts for one command."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from profman.findings import Finding, ProfmanError


@dataclass(frozen=True)
class _CachedError:
    findings: tuple[Finding, ...]
    timeout: float


class ResultCache[Key: Hashable, Value]:
    """Computes the value for each key once, and caches a `ProfmanError` like a value."""

    def __init__(self) -> None:
        self._results: dict[Key, Value | _CachedError] = {}
        self._locks: dict[Key, threading.RLock] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._results

    def get_or_fetch(self, key: Key, fetch: Callable[[], Value], timeout: float = 0) -> Value:
        """Return the cached value for `key`, or call `fetch` and cache its result.

        A cached error is raised again unless `timeout` exceeds that of the failed call.
        """
        with self._locks.setdefault(key, threading.RLock()):
            if self._needs_fetch(key, timeout):
                try:
                    self._results[key] = fetch()
                except ProfmanError as error:
                    self._results[key] = _CachedError(tuple(error.findings), timeout)
            result = self._results[key]
        if isinstance(result, _CachedError):
            raise ProfmanError(*result.findings)
        return result

    def put_value(self, key: Key, value: Value) -> None:
        self._results[key] = value

    def remove_matching_keys(self, predicate: Callable[[Key], bool]) -> None:
        """Remove the value or error of each key for which `predicate` is true."""
        for key in list(self._results):
            if predicate(key):
                del self._results[key]

    def list_error_findings(self) -> list[Finding]:
        """Return the findings of all cached errors."""
        findings: list[Finding] = []
        for result in self._results.values():
            if isinstance(result, _CachedError):
                findings += result.findings
        return findings

    def _needs_fetch(self, key: Key, timeout: float) -> bool:
        if key not in self._results:
            return True
        result = self._results[key]
        return isinstance(result, _CachedError) and timeout > result.timeout
