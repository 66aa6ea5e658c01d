"""Tests of `profman.checks.duplicates`."""

import pytest

from tests.helpers.local_configs import LAN_URL, VALID_CONFIG
from tests.support import get_finding_text


def test_check_fix_merges_and_repairs_duplicate_sections_in_one_run(offline, home):
    first = "mcp_servers:\n  one: {command: a, env: {API_KEY: made-up-1}}\n"
    home.create_profile("p", first + "model: m\nmcp_servers:\n  two: {command: b}\n")
    report = offline.check("p", fix=True)
    assert home.read_config("p")["mcp_servers"].keys() == {"one", "two"}
    assert "--fix" not in str(report.findings)


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(f"model:\n  base_url: {LAN_URL}\n  base_url: http://b/v1\n", id="two URLs"),
        pytest.param(
            "mcp_servers:\n  a: {url: x}\n  a: {command: y}\n", id="one name, two servers"
        ),
        pytest.param("toolsets: [file]\ntoolsets: [web]\n", id="two lists"),
        pytest.param(
            f"model: {{api_key: made-up}}\nmodel: {{default: m, provider: custom, base_url: {LAN_URL}}}",
            id="merge would add API key",
        ),
    ],
)
def test_check_fix_leaves_conflicting_duplicates(offline, home, config):
    home.create_profile("p", config)
    assert "config edit" in get_finding_text(offline.check("p", fix=True), "key-duplicate")
    assert home.read_file("p") == config


def test_check_fix_keeps_formatting_and_comments_of_merged_sections(offline, home):
    lines = "  system_prompt: |\n    # Rules\n    Be brief.\n  # my note\n  max_turns: 4 # why\n"
    home.create_profile(
        "p", f"agent:\n{lines}  verbose: false\nmodel: m\nagent:\n  verbose: true\n"
    )
    offline.check("p", fix=True)
    assert home.read_file("p") == f"model: m\nagent:\n{lines}  verbose: true\n"


@pytest.mark.usefixtures("later_hermes")
def test_show_reports_that_hermes_1_0_rejects_duplicate_key(offline, home):
    home.create_profile("p", VALID_CONFIG + "timezone: UTC\ntimezone: CET")
    assert "rejects the whole file" in get_finding_text(offline.show("p"), "key-duplicate")
