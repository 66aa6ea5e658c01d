"""Tests of `profman.cli.commands.export`."""

from pathlib import Path

from tests.helpers.local_configs import VALID_CONFIG


def test_export_dry_run_names_archive_without_writing_it(cli, home):
    home.create_profile("p", VALID_CONFIG)
    assert "Would write" in cli("export", "p", "-o", "p.tar.gz", "--dry-run").out
    assert not Path("p.tar.gz").exists()


def test_export_rejects_profile_name_with_all(cli, home):
    home.create_profile("p", VALID_CONFIG)
    result = cli("export", "p", "--all")
    assert result.code == 2
    assert "cannot be combined with --all" in result.err
