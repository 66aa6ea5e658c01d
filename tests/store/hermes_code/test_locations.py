"""Locating Hermes's code in each installation layout."""

import base64
import shlex
import sys
import zipfile

import pytest

from profman.store import installation
from tests.fake_checkout import (
    CODE,
    create_stamp,
    write_code,
    write_files,
)
from tests.helpers.launchers import create_bundle, write_program
from tests.support import posix_only


@pytest.fixture
def bin_directory(tmp_path):
    """The first directory on the PATH."""
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin"


def create_source_install(prefix, bin_directory):
    launcher = write_program(prefix / ".hermes/bin/hermes", "#!/bin/sh\nexec python3 -I -c pass")
    write_program(bin_directory / "hermes", f'#!/bin/sh\nexec {shlex.quote(str(launcher))} "$@"')
    return write_code(prefix), launcher


def create_canary_bundle(prefix, bin_directory):
    write_program(bin_directory / "hermes-acp")
    return create_bundle(prefix, bin_directory, "hermes-canary")


def create_commit_bundle(prefix, bin_directory):
    return create_bundle(prefix, bin_directory, "hermes-364f658")


def create_environment(prefix, bin_directory):
    """Return the site directory and the program of an environment like those of pipx and uv."""
    launcher = write_program(prefix / "bin/hermes", f"#!{prefix}/bin/python\nimport sys")
    (bin_directory / "hermes").symlink_to(launcher)
    return prefix / "lib/python3.14/site-packages", launcher


def create_tool_environment(prefix, bin_directory):
    site_directory, launcher = create_environment(prefix, bin_directory)
    return write_code(site_directory), launcher


def create_path_file_install(prefix, bin_directory):
    site_directory, launcher = create_environment(prefix / "a/b/env", bin_directory)
    write_files(site_directory, {"_hermes.pth": f"import os\n{prefix / 'source'}\n"})
    return write_code(prefix / "source"), launcher


def create_finder_install(prefix, bin_directory):
    site_directory, launcher = create_environment(prefix / "a/b/env", bin_directory)
    mapping = {"hermes_cli": str(prefix / "source/hermes_cli")}
    write_files(site_directory, {"__editable___hermes_agent_1_finder.py": f"MAPPING = {mapping}"})
    return write_code(prefix / "source"), launcher


def create_nix_package(prefix, bin_directory):
    inner = write_program(prefix / "env/bin/hermes")
    resources = write_files(prefix / "out/share/hermes-agent", create_stamp())
    exports = f"export HERMES_INSTALL_ROOT={shlex.quote(str(resources))}"
    wrapper = write_program(prefix / "out/bin/hermes", f'#!/bin/sh\n{exports}\nexec "{inner}" "$@"')
    (bin_directory / "hermes").symlink_to(wrapper)
    return write_files(prefix / "env/lib/python3.14/site-packages", CODE), wrapper


def create_container_shim(prefix, bin_directory):
    inner = write_program(prefix / ".venv/bin/hermes")
    shim = f'#!/bin/sh\nREAL="{inner}"\nexport HOME=/nonexistent\nexec "$REAL" "$@"'
    write_program(bin_directory / "hermes", shim)
    return write_code(prefix), inner


@posix_only
@pytest.mark.parametrize(
    "create_layout",
    [
        create_source_install,
        create_bundle,
        create_canary_bundle,
        create_commit_bundle,
        create_tool_environment,
        create_path_file_install,
        create_finder_install,
        create_nix_package,
        create_container_shim,
    ],
)
def test_find_location_resolves_each_install_layout(home, tmp_path, bin_directory, create_layout):
    code_directory, program = create_layout(tmp_path / "opt/my hermes", bin_directory)
    hermes = installation.find_installation(home.path)
    assert (hermes.code_directory, hermes.program) == (code_directory, program)
    assert hermes.rules.description == "Hermes 1.0.7"
    assert hermes.rules.keys.lookup_key(("novel", "size")).default == 3


def write_windows_executable(path, python, script):
    """Write a launcher as distlib does: a binary stub, a shebang line and a zip archive."""
    path.write_bytes(b"MZ\x90\0\xff\0" + f'#!"{python}" -I\n'.encode())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__main__.py", script)
    path.chmod(0o755)


@pytest.mark.parametrize("form", ["source exe", "source cmd", "pipx exe"])
def test_find_installation_parses_windows_launcher(home, tmp_path, bin_directory, form):
    prefix = tmp_path / "opt/my hermes"
    python = prefix / "env/Scripts/python.exe"
    extension = f".{form[-3:]}" if sys.platform == "win32" else ""
    launcher = bin_directory / f"hermes{extension}"
    code_directory = prefix / "source"
    if form == "pipx exe":
        code_directory = prefix / "env/Lib/site-packages"
    script = "import sys\n"
    if form != "pipx exe":
        script += f"sys.path.insert(0, {str(code_directory)!r})\n"
    if form == "source cmd":
        encoded = base64.b64encode(script.encode()).decode()
        write_program(launcher, f'"{python}" -I -c "exec(base64.b64decode(\'{encoded}\'))" %*')
    else:
        write_windows_executable(launcher, python, script)
    write_code(code_directory)
    assert installation.find_installation(home.path).code_directory == code_directory


@posix_only
@pytest.mark.parametrize(
    "directory", ['"{}/user/my env', '"$HOME/my env', '"$(dirname "$0")/../user/my env']
)
def test_find_installation_resolves_console_script_to_wheel(
    cli, tmp_path, hermes_on_path, directory
):
    write_files(tmp_path / "old/lib/python3.11/site-packages", {"hermes_cli/main.py": ""})
    packages = tmp_path / "user/my env/lib/python3.12/site-packages"
    write_files(packages, {"hermes_cli/main.py": "", "hermes_agent-0.19.0.dist-info/RECORD": ""})
    hermes_on_path.write_text(
        f"#!/bin/sh\n# was {tmp_path}/old/bin/hermes\n"
        f'exec {directory.format(tmp_path)}/bin/hermes" "$@"\n'
    )
    assert "rules of Hermes 0.19.0." in cli("--version").out


@posix_only
def test_find_installation_ignores_environment_of_launcher_shell(home, tmp_path, bin_directory):
    code_directory, launcher = create_bundle(tmp_path / "payload", bin_directory)
    write_code(tmp_path / "usr/lib/python3/dist-packages")
    launcher.write_text(f"#!{tmp_path}/usr/bin/env bash")
    assert installation.find_installation(home.path).code_directory == code_directory


@posix_only
def test_find_installation_terminates_on_self_referencing_launcher(home, hermes_on_path):
    hermes_on_path.write_text(f'#!/bin/sh\nexec {hermes_on_path} "$@"\n')
    hermes = installation.find_installation(home.path)
    assert (hermes.rules.is_assumed, hermes.program) == (True, hermes_on_path)
