"""Tests of `profman.checks.extensions`."""

import pytest

from profman.checks.extensions import check_extensions


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"hooks": {"pre_tool_cal": [{"command": "x"}]}}, "Did you mean pre_tool_call"),
        ({"hooks": {"pre_tool_call": {"command": "x"}}}, "must be a list"),
        ({"hooks": {"pre_tool_call": [{"command": " "}]}}, "hooks.pre_tool_call[0]"),
        ({"mcp_servers": {"a": {"args": ["x"]}}}, "neither a command nor a url"),
        ({"mcp_servers": {"a": {"command": "npx server"}}}, "its arguments in args"),
    ],
)
def test_check_reports_extension_that_hermes_skips(offline, home, config, expected):
    home.create_profile("p", config)
    [finding] = check_extensions(offline.load("p"))
    assert finding.code == "extension-skipped"
    assert expected in finding.message


@pytest.mark.parametrize(
    "config",
    [
        {"hooks": {"pre_tool_call": [{"command": "x"}], "timeout": 5}},
        {"mcp_servers": {"a": {"enabled": False}}},
        {"mcp_servers": {"a": {"command": "/opt/my tools/server"}}},
    ],
)
def test_check_accepts_valid_or_disabled_extension(offline, home, config):
    home.create_profile("p", config)
    assert list(check_extensions(offline.load("p"))) == []


def test_check_skips_standalone_profile(offline, home):
    files = {"profman.toml": 'runtime = "standalone"'}
    home.create_profile("p", {"mcp_servers": {"a": {}}}, files=files)
    assert list(check_extensions(offline.load("p"))) == []
