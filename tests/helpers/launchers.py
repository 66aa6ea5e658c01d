"""Fake Hermes launchers and installation layouts."""

from tests.fake_checkout import write_code, write_files


def write_program(path, text=""):
    write_files(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


def create_bundle(prefix, bin_directory, name="hermes"):
    launcher = write_program(prefix / "bin/hermes", '#!/bin/sh\nREPO="$root"/hermes-agent')
    (bin_directory / name).symlink_to(launcher)
    return write_code(prefix / "hermes-agent"), launcher
