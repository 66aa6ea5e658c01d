"""Tests of `profman.cli.commands.create`."""

from tests.helpers.clones import SOURCE_CONFIG, SOURCE_DOTENV, SOURCE_FILES, list_files


def test_clone_flags_select_channels_memories_and_skills(cli, home):
    home.create_profile("liam", SOURCE_CONFIG, SOURCE_DOTENV, SOURCE_FILES)
    cli("use", "liam")
    assert (
        cli(
            "create",
            "nemo",
            "--clone",
            "--clone-channels",
            "--no-memories",
            "--no-skills",
            "--offline",
        ).code
        == 0
    )
    assert (home.read_file("nemo"), home.read_file("nemo", ".env")) == (
        SOURCE_CONFIG,
        SOURCE_DOTENV,
    )
    assert list_files(home.get_directory("nemo")) == {
        "config.yaml",
        ".env",
        "SOUL.md",
        "profman.toml",
        ".no-bundled-skills",
        "plugins/p.py",
    }
