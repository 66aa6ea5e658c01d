"""Tests of `profman.hermes.prefix`."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from profman.hermes import prefix
from tests.helpers.sessions import DEFAULT_TOOLS, build_tools

PROMPT = "Be brief.\n\nConversation started: Monday, January 04, 2027 (UTC, UTC+00:00)\nModel: m"
MCP_CONFIG = {"mcp_servers": {"sea-tides": {"command": "x"}}}


def build_session(*tool_names):
    return prefix.RecordedSession("cli", "m", "", 0, PROMPT, build_tools(*tool_names), "1.0.7")


def load_settings(pm, home, extra):
    home.create_local_profile("p", "http://127.0.0.1:9/v1", "m", extra=extra)
    return pm.load("p").settings


def test_update_date_replaces_only_date():
    updated = prefix.update_date(PROMPT, datetime(2027, 2, 9, tzinfo=UTC))
    assert updated == PROMPT.replace("Monday, January 04", "Tuesday, February 09")


def test_update_date_rejects_other_offset_and_unknown_format():
    assert prefix.update_date(PROMPT, datetime.now(timezone(timedelta(hours=1)))) is None
    assert prefix.update_date("Be brief.", datetime.now(UTC)) is None


@pytest.mark.parametrize(
    ("extra", "tool_names", "expected"),
    [
        ({}, DEFAULT_TOOLS, True),
        ({}, ["terminal"], False),
        ({"platform_toolsets": {"cli": ["file", "terminal"]}}, DEFAULT_TOOLS, False),
        ({"tools": {"tool_search": {"defer": ["write_file"]}}}, DEFAULT_TOOLS, False),
        (MCP_CONFIG, DEFAULT_TOOLS, False),
        (MCP_CONFIG, [*DEFAULT_TOOLS, "mcp__sea_tides__get"], True),
        (MCP_CONFIG, [*DEFAULT_TOOLS, "mcp__sea_tides__get", "mcp__removed__get"], False),
        ({"mcp_servers": {"a.b": {"command": "x"}}}, [*DEFAULT_TOOLS, "mcp__a_b__get"], True),
        ({}, [*DEFAULT_TOOLS, "mcp__sea_tides__get"], False),
    ],
)
def test_has_current_tools(pm, home, extra, tool_names, expected):
    settings = load_settings(pm, home, extra)
    assert prefix.has_current_tools(build_session(*tool_names), settings) is expected


def test_has_current_persona(pm, home):
    settings = load_settings(pm, home, {})
    assert prefix.has_current_persona(build_session(), settings, "Be brief.\n")
    assert not prefix.has_current_persona(build_session(), settings, "Be thorough.")


def test_has_unrecorded_messages(pm, home):
    assert not prefix.has_unrecorded_messages(load_settings(pm, home, {}))
    extra = {"display": {"personality": "pirate"}}
    assert prefix.has_unrecorded_messages(load_settings(pm, home, extra))
