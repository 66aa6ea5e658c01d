"""Tests of `profman.hermes.deferral`."""

import pytest

from profman.hermes import deferral


@pytest.mark.parametrize(
    ("tool_search", "is_todo_eager", "is_memory_eager"),
    [
        ({}, False, True),
        ({"defer": []}, True, True),
        ({"defer": ["memory"]}, True, False),
        ({"defer": "memory"}, False, True),
        ({"defer": ["memory"], "enabled": "off"}, True, True),
        ({"defer": ["memory"], "enabled": False}, True, True),
        (False, True, True),
    ],
)
def test_list_eager_tools(pm, home, tool_search, is_todo_eager, is_memory_eager):
    home.create_profile("p", {"tools": {"tool_search": tool_search}})
    tools = deferral.list_eager_tools(pm.load("p").settings)
    assert ("todo_list" in tools, "memory" in tools) == (is_todo_eager, is_memory_eager)


def test_legacy_hermes_defers_nothing(pm, home, old_hermes):
    home.create_profile("p", {"tools": {"tool_search": {"defer": ["memory"]}}})
    assert deferral.list_deferred_tools(pm.load("p").settings) == []
