"""profman finds Hermes behind the launchers that Hermes's own generators write."""

import os
import subprocess
import sys

import pytest

from profman.hermes.versions import releases
from profman.store import installation
from tests.support import PROJECT

PRELUDE = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
code, bin_directory = Path(sys.argv[2]), Path(sys.argv[3])
from hermes_cli import _launchers
from scripts.build import launchers
"""
SOURCE_INSTALL = """
(code / ".hermes/bin").mkdir(parents=True)
_launchers.mint_launcher("hermes", code, code / ".hermes/bin", Path(sys.executable), None)
_launchers._publish_conveniences(code, bin_directory, ["hermes"])
"""
WINDOWS_SCRIPT = """
script = _launchers._launcher_script("hermes", code, None)
(bin_directory / "hermes").write_text(_launchers._cmd_launcher_body(Path("python.exe"), script))
(bin_directory / "hermes").chmod(0o755)
"""
BUNDLE = """
launchers.write_launchers(
    code.parent, {"hermes": "hermes_cli.main:main"}, python="tools/python/bin/python3",
    repo=code.name, site="venv/lib/python3.14/site-packages", target="linux-x64",
)
(bin_directory / "hermes-canary").symlink_to(code.parent / "bin/hermes")
"""


@pytest.mark.parametrize(
    "generator", [SOURCE_INSTALL, WINDOWS_SCRIPT, BUNDLE], ids=["source", "cmd", "bundle"]
)
def test_find_installation_resolves_generated_launcher(
    current_hermes, home, tmp_path, monkeypatch, generator
):
    source = installation.find_installation(home.path).code_directory
    code_directory = tmp_path / "my payload/hermes-agent"
    bin_directory = tmp_path / "bin"
    code_directory.mkdir(parents=True)
    bin_directory.mkdir()
    for path in source.iterdir():
        if path.name != ".hermes":
            (code_directory / path.name).symlink_to(path)
    arguments = (PRELUDE + generator, source, code_directory, bin_directory)
    result = current_hermes("-c", *arguments, program="python")
    assert result.returncode == 0, result.stderr
    monkeypatch.setenv("PATH", os.pathsep.join([str(bin_directory), os.defpath]))
    hermes = installation.find_installation(home.path)
    assert hermes.code_directory == code_directory
    assert hermes.rules.description == current_hermes.rules.description


def test_find_installation_detects_environment_on_path(hermes, home):
    detected = installation.find_installation(home.path)
    program = "import hermes_cli; print(hermes_cli.__path__[0])"
    package = hermes("-c", program, program="python").stdout.strip()
    assert (detected.code_directory / "hermes_cli").samefile(package)
    assert detected.program.samefile(hermes.environment / "bin/hermes")


def test_bundled_tables_match_baseline_installation(current_hermes, home):
    if current_hermes.rules.is_untested:
        pytest.skip(f"needs exactly Hermes {releases.BASELINE}")
    code_directory = installation.find_installation(home.path).code_directory
    command = [sys.executable, PROJECT / ".ci/hermes_tables.py", code_directory]
    generated = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    bundled = PROJECT / f"profman/hermes/versions/tables/{releases.BASELINE}.json"
    assert generated == bundled.read_text()
