"""Selection of the Hermes version from the environment or the gateway state."""

import json

import pytest

from profman.hermes.versions.releases import BASELINE_COMMIT
from profman.store import installation
from tests.fake_checkout import (
    write_files,
)
from tests.helpers.launchers import create_bundle
from tests.support import CURRENT_HERMES_VERSION, LEGACY_HERMES_VERSION, posix_only

OTHER_COMMIT = "a" * 40


@pytest.fixture
def bin_directory(tmp_path):
    """The first directory on the PATH."""
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin"


@posix_only
@pytest.mark.parametrize("version", [LEGACY_HERMES_VERSION, CURRENT_HERMES_VERSION])
def test_find_installation_keeps_program_path_if_version_is_configured(
    home, tmp_path, bin_directory, on_hermes, version
):
    _, program = create_bundle(tmp_path / "payload", bin_directory)
    on_hermes(version)
    hermes = installation.find_installation(home.path)
    assert (hermes.rules.version, hermes.program) == (version, program)


def test_version_flag_reads_gateway_state_if_no_installation_is_found(cli, home, on_hermes):
    home.create_profile("default")
    assert "no installation was found" in cli("--version").out
    state = {"code_version": CURRENT_HERMES_VERSION, "code_sha": BASELINE_COMMIT}
    write_files(home.path, {"gateway_state.json": json.dumps(state)})
    assert "rules of Hermes 1.0.7." in cli("--version").out
    write_files(home.path, {"gateway_state.json": json.dumps(state | {"code_sha": OTHER_COMMIT})})
    assert "newer than Hermes 1.0.7" in cli("--version").out
    on_hermes("0.20")
    assert "Hermes 0.20" in cli("--version").out
    on_hermes("latest")
    assert "PROFMAN_HERMES_VERSION is not a valid version number" in cli("show", "default").err
