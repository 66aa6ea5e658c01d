"""Tests of `profman.hermes.executables`."""

import json

import pytest

from tests.helpers.archives import create_profile_archive
from tests.helpers.local_configs import URL
from tests.support import get_finding_text


def test_import_warns_of_all_executable_content_by_default(cli):
    commands = (
        *("secrets.command.command", "providers.lab.key_cmd", "quick_commands.x.command"),
        *("mcp_servers.x.command", "lsp.servers.x.command", "tts.providers.x.command"),
        *("browser.executable_path", "novel.startCommand", "novel.on_start"),
    )
    config = {"hooks": {"pre_tool_call": [{"command": "./x"}]}}
    for command in commands:
        *parents, key = command.split(".")
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = "run this"
    files = dict.fromkeys(("plugins/a/x.py", "hooks/b/x.py", "scripts/c", "skills/d/SKILL.md"), "")
    files["skills/d/run"] = "#!/bin/sh"
    files["cron/jobs.json"] = json.dumps({"jobs": [{"name": "digest"}]})
    outcome = cli("import", create_profile_archive(config, files), "--offline")
    output = "".join(outcome.text.split())
    paths = ("plugins/a", "hooks/b", "scripts/c", "skills/d", "digest", "pre_tool_call[0].command")
    assert [name for name in (*commands, *paths) if name not in output] == []


@pytest.mark.usefixtures("later_hermes")
def test_import_reports_key_command_as_executable(offline, home):
    home.create_profile("p", {"providers": {"lab": {"base_url": URL, "key_cmd": "pass show lab"}}})
    imported = offline.import_archive(offline.export("p").path, "q")
    assert "providers.lab.key_cmd" in get_finding_text(imported, "import-runs-code")
