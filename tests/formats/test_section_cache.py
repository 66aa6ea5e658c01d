"""A memoized function runs again exactly when its input differs."""

from datetime import date

import pytest

from profman.formats.section_cache import cache_by_content, cache_by_section


def test_cache_by_section_recomputes_only_edited_section():
    calls = []

    @cache_by_section
    def list_items(config):
        calls.extend(config)
        return map(repr, config.values())

    config = {"a": {"x": 1}, "b": {"y": 2}}
    assert list(list_items(config)) == ["{'x': 1}", "{'y': 2}"]
    config["b"]["y"] = 3
    assert list(list_items(config)) == ["{'x': 1}", "{'y': 3}"]
    assert calls == ["a", "b", "b"]


@pytest.mark.parametrize(
    "values",
    [
        [{"a": 1}, {"a": 1.0}, {"a": True}, {"a": "1"}],
        [{"a": 1, "b": 2}, {"b": 2, "a": 1}],
        [{"a": date(2026, 1, 1)}, {"a": date(2026, 1, 2)}],
    ],
    ids=["types", "key order", "unserializable"],
)
def test_cache_by_content_distinguishes_similar_data(values):
    assert list(map(cache_by_content(repr), values)) == list(map(repr, values))


def test_cache_by_section_distinguishes_arguments():
    list_items = cache_by_section(lambda config, suffix: [name + suffix for name in config])
    assert list(list_items({"a": 1}, "x")) == ["ax"]
    assert list(list_items({"a": 1}, "y")) == ["ay"]


def test_cache_by_section_passes_list_unchanged():
    assert list(cache_by_section(lambda config: [config])([1, 2])) == [[1, 2]]
