"""Tests of `profman.servers.memo`."""

from unittest.mock import Mock

import pytest

from profman.findings import create_error
from profman.servers.memo import ResultCache
from tests.support import assert_rejected


def test_get_or_fetch_caches_none_result():
    memo, fetch = ResultCache(), Mock(return_value=None)
    assert [memo.get_or_fetch("a", fetch), memo.get_or_fetch("a", fetch, timeout=9)] == [None, None]
    assert fetch.call_count == 1


def test_get_or_fetch_retries_cached_error_only_with_longer_timeout():
    memo, fetch = ResultCache(), Mock(side_effect=[create_error("server-busy", "busy"), "value"])
    for _ in range(2):
        with assert_rejected("server-busy"):
            memo.get_or_fetch("a", fetch, timeout=5)
    assert [finding.code for finding in memo.list_error_findings()] == ["server-busy"]
    assert memo.get_or_fetch("a", fetch, timeout=6) == "value"
    assert memo.list_error_findings() == []


def test_get_or_fetch_does_not_cache_unexpected_exception():
    memo = ResultCache()
    with pytest.raises(KeyError):
        memo.get_or_fetch("a", Mock(side_effect=KeyError))
    assert "a" not in memo


def test_remove_matching_keeps_non_matching_keys():
    memo = ResultCache()
    memo.put_value("a", 1)
    memo.put_value("b", 2)
    memo.remove_matching_keys(lambda key: key == "a")
    assert [memo.get_or_fetch(key, lambda: 0) for key in "ab"] == [0, 2]
