"""Tests of `profman.checks.toolsets`."""

import shlex

import pytest
from pytest import param

from profman.fixes.formatting import join_shell_args
from tests.helpers.local_configs import create_local_profile, create_toolsets_config
from tests.support import assert_rejected, get_finding_codes, get_finding_text

DELEGATE = {"delegation": {"model": "other"}}


@pytest.mark.parametrize(
    ("config", "level", "code"),
    [
        param(create_toolsets_config("termnal"), "error", "toolset-unknown", id="only a typo"),
        param(
            create_toolsets_config("hermes"), "error", "toolset-unknown", id="hermes for hermes-cli"
        ),
        param(
            create_toolsets_config("file", "termnal"), "warning", "toolset-unknown", id="one typo"
        ),
        param(
            create_toolsets_config("fiel", "delegaton") | DELEGATE,
            "error",
            "toolset-unknown",
            id="two typos with delegate",
        ),
        param({"toolsets": ["file"]}, "warning", "key-inert", id="top-level toolsets key"),
        param(
            create_toolsets_config("file", "kanban"),
            "warning",
            "key-inert",
            id="kanban in one list",
        ),
        param(
            create_toolsets_config("file") | DELEGATE,
            "warning",
            "delegate-unused",
            id="no delegation",
        ),
        param(
            {"agent": {"disabled_toolsets": ["delegation"]}} | DELEGATE,
            "warning",
            "delegate-unused",
            id="delegation disabled",
        ),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_toolset_problem_and_fix_command_clears_it(
    cli, offline, home, config, level, code
):
    create_local_profile(home, config)
    (finding,) = (item for item in offline.check("p").findings if item.level != "note")
    assert (finding.level, finding.code) == (level, code)
    assert cli(*shlex.split(finding.fix)[1:], "--offline").code == 0
    assert get_finding_codes(offline.check("p")) == []


@pytest.mark.parametrize(
    "config",
    [
        param(create_toolsets_config(), id="empty list"),
        param(create_toolsets_config("file", "all") | DELEGATE, id="all"),
        param(create_toolsets_config("file", "coding") | DELEGATE, id="bundle with delegation"),
        param(
            create_toolsets_config("git", "mcp-git") | {"mcp_servers": {"git": {"command": "x"}}},
            id="MCP",
        ),
        param(
            create_toolsets_config("mine") | {"plugins": {"enabled": ["mine"]}}, id="plugin toolset"
        ),
        param(create_toolsets_config("file_tools", "terminal_tools"), id="legacy aliases"),
        param(create_toolsets_config("file", "moa"), id="removed toolset"),
        param({"toolsets": ["hermes-cli", "kanban"]}, id="the default list"),
    ],
)
def test_check_accepts_valid_toolsets(offline, home, config):
    create_local_profile(home, config)
    assert get_finding_codes(offline.check("p")) == []


def test_set_config_rejects_list_without_valid_toolset(pm, home, liam):
    with assert_rejected("toolset-unknown", home):
        pm.set_config("liam", "platform_toolsets.cli", "termnal")


def test_set_route_rejects_misspelled_toolset(offline, home):
    create_local_profile(home, {})
    with assert_rejected("toolset-unknown", home) as caught:
        offline.set_route("p", toolsets="file,laen")
    assert "Did you mean lean" in str(caught.value)


def test_fix_command_for_top_level_toolsets_includes_delegation(offline, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "m", extra={"toolsets": ["file"], "delegation": {"model": "c"}}
    )
    advice = join_shell_args("platform_toolsets.cli", "file,delegation")
    assert advice in get_finding_text(offline.check("p"), "key-inert")
