"""An empty name or a misplaced flag is a usage error, and never a write."""

import shlex

import pytest

from tests.support import assert_rejected


@pytest.mark.parametrize(
    "command_line",
    [
        "undo ''",
        "undo ' '",
        "delete '' --yes",
        "check '' --fix",
        "route set '' --temperature 0.5",
        "route set a '' --temperature 0.5",
        "aux clear a ''",
        "models replace plain roomy ''",
        "create c --clone-from ''",
        "create c --preset=",
        "create c --home ''",
        "--home '' create c",
        "delegate set a --to '' --model roomy",
        "config set '' agent.max_turns 5",
        "config set a agent.system_prompt -n",
        "persona set --text -p b --dry-run",
        "persona set b --text --dry-run",
        "persona set --text -p b hello",
        "create c --description --dry-run",
        "route set a --model --offline --force",
        "export a --output --json",
    ],
)
def test_command_with_empty_or_flag_value_writes_nothing(cli, home, ollama, tmp_path, command_line):
    for name in "ab":
        home.create_local_profile(name, ollama.url, "plain")
    assert cli("use", "b").code == 0
    snapshot = home.take_snapshot()
    outcome = cli(*shlex.split(command_line))
    assert outcome.code == 2, outcome.text
    assert home.take_snapshot() == snapshot
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("persona set liam --text=--dry-run", "--dry-run"),
        ("persona set liam --text '- be brief'", "- be brief"),
        ("route set liam --presence-penalty -0.5", "-0.5"),
        ("config set liam agent.system_prompt ''", "system_prompt"),
    ],
)
def test_command_accepts_explicit_dash_or_empty_value(cli, liam, command_line, expected):
    outcome = cli(*shlex.split(command_line))
    assert outcome.code == 0, outcome.text
    assert any(expected in path.read_text() for path in liam.glob("*.*") if path.is_file())


def test_undo_rejects_empty_name_in_api(pm, home, liam):
    pm.set_config("liam", "agent.max_turns", 5)
    with assert_rejected("profile-missing", home):
        pm.undo("")
