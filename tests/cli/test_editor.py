"""Tests of `profman.cli.editor`."""

import sys
from pathlib import Path

import pytest


@pytest.fixture
def set_editor_output(tmp_path, monkeypatch):
    def install_editor(text):
        script = tmp_path / "editor.py"
        script.write_text(f"import sys; open(sys.argv[1], 'wb').write({text.encode()!r})")
        monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')

    return install_editor


def test_edit_saves_valid_text_and_keeps_copy_of_rejected_text(cli, home, set_editor_output):
    home.create_profile("p", "agent: [broken")
    set_editor_output("# repaired\nagent: {max_turns: 5}\n")
    assert (cli("config", "edit", "p").code, home.read_file("p")) == (
        0,
        "# repaired\nagent: {max_turns: 5}\n",
    )
    set_editor_output("# an hour's work\nagent: {max_turns: many}\n")
    outcome = cli("config", "edit", "p", "--json")
    copy_path = Path(
        outcome.json["findings"][-1]["message"].removeprefix("The edited text is kept in ")[:-1]
    )
    assert (outcome.code, home.read_config("p"), "an hour's work" in copy_path.read_text()) == (
        1,
        {"agent": {"max_turns": 5}},
        True,
    )
    set_editor_output("Be brief.\n")
    assert (cli("persona", "edit", "p").code, cli("persona", "show", "p").out) == (0, "Be brief.\n")
