"""File writes preserve links, mounts, modes and owners."""

import os
import shutil
import subprocess

import pytest

from profman.store import files
from tests.support import PROFMAN, assert_rejected, posix_only


@posix_only
def test_set_config_preserves_symlink_mode_and_owner(offline, home, tmp_path):
    target = tmp_path / "dotfiles.yaml"
    target.write_text("agent: {max_turns: 1}\n")
    target.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(target, 1234, 1234)
    before = target.stat()
    for name in ("a", "b"):
        (home.create_profile(name) / "config.yaml").unlink()
        (home.get_directory(name) / "config.yaml").symlink_to(target)
    offline.set_config(["a", "b"], "agent.max_turns", "2")
    assert (
        home.get_directory("a") / "config.yaml"
    ).is_symlink() and target.read_text() == "agent: {max_turns: 2}\n"
    assert (target.stat().st_mode, target.stat().st_uid) == (before.st_mode, before.st_uid)
    assert (home.path / ".profman").stat().st_mode & 0o777 == 0o700


requires_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="needs root")


@posix_only
def test_set_config_preserves_hard_link(offline, home, tmp_path):
    os.link(home.create_profile("p", "timezone: UTC\n") / "config.yaml", tmp_path / "dotfile")
    offline.set_config("p", "timezone", "CET")
    assert (tmp_path / "dotfile").read_text() == "timezone: CET\n"


@posix_only
def test_save_rolls_back_partial_in_place_write(offline, home, tmp_path, monkeypatch):
    os.link(home.create_profile("p", "timezone: UTC\nx: 1\n") / "config.yaml", tmp_path / "dotfile")

    def write_partially(target, data, mode):
        monkeypatch.undo()
        with open(target, "r+b") as file:
            file.write(data[:15])
        raise OSError("disk full")

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(files, "_overwrite_file", write_partially)
        with assert_rejected("disk-error", home):
            offline.set_config("p", "timezone", "Europe/Berlin")


@posix_only
def test_config_set_writes_bind_mounted_file(home, tmp_path):
    in_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if not shutil.which("unshare") or subprocess.run([*in_namespace, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (outside := tmp_path / "outside.yaml").write_text("timezone: UTC\n")
    script = 'mount --bind "$0" "$1"; shift; "$@" config set p timezone CET'
    subprocess.run(
        [*in_namespace, script, outside, home.create_profile("p") / "config.yaml", *PROFMAN],
        check=True,
    )
    assert outside.read_text() == "timezone: CET\n"


@posix_only
@requires_root
def test_save_as_root_preserves_user_ownership(offline, home, hermes_on_path):
    home.create_profile("p", files={"skills/s/SKILL.md": "x"})
    user = home.path.parent
    subprocess.run(["chown", "-R", "1234:1234", user], check=True)
    offline.set_config("p", "LAB_KEY", "made-up")
    offline.create("q", clone_from="p")
    offline.use("q")
    offline.delete("p")
    offline.save_preset("mine", source="q")
    assert [path for path in user.rglob("*") if path.lstat().st_uid != 1234] == []
