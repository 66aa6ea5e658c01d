"""Tests of `profman.cli.output`."""

import shlex

from profman.cli import output
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_external_fix, build_fix


def test_print_fix_adds_home_to_profman_commands_in_prose(capsys, monkeypatch):
    monkeypatch.setattr(output.settings, "home", "/root")
    list_command = build_fix(Operation.LIST)
    external_command = build_external_fix("ollama", "list")
    output.print_fix(Fix(t"Run {list_command}, or {external_command}"))
    assert capsys.readouterr().out == "  fix: Run profman --home /root list, or ollama list\n"


def test_print_fix_leaves_plain_prose_unchanged(capsys, monkeypatch):
    monkeypatch.setattr(output.settings, "home", "/root")
    output.print_fix("Let profman create the model.")
    assert capsys.readouterr().out == "  fix: Let profman create the model.\n"


def test_command_in_prose_fix_runs_in_custom_root(cli, home, tmp_path):
    other = type(home)(tmp_path / "another root")
    other.create_profile("liam", "model: {default: plain}\n")
    stderr = cli("show", "--home", other.path).err
    command = stderr.partition("activate one: ")[2].replace("NAME", "liam")
    assert cli(*shlex.split(command)[1:]).code == 0
    assert (other.path / "active_profile").read_text().strip() == "liam"
