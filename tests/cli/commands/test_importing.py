"""Tests of `profman.cli.commands.importing`."""

import yaml

from tests.helpers.archives import create_profile_archive
from tests.helpers.local_configs import OTHER_URL, VALID_CONFIG


def test_import_applies_name_and_route_flags(cli, home):
    archive = create_profile_archive(yaml.safe_load(VALID_CONFIG))
    assert cli("import", archive, "--name", "guest", "--base-url", OTHER_URL, "--offline").code == 0
    assert home.read_config("guest")["model"]["base_url"] == OTHER_URL
    assert not home.get_directory("p").exists()


def test_import_reports_missing_archive(cli):
    result = cli("import", "absent.tar.gz")
    assert result.code != 0
    assert "absent.tar.gz" in result.err
