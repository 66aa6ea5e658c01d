"""Tests of `profman.agent.standard_tools`."""

import os
from pathlib import Path

import pytest

from profman.agent.standard_tools import FileTools
from profman.store.root import Root
from tests.support import posix_only


@posix_only
def test_file_tools_reject_secret_files_and_paths_outside_directory(home, tmp_path):
    base_directory = home.path.parent
    profile = home.create_profile(
        "p",
        "model: {api_key: secret}",
        "K=secret",
        {"auth.json": "secret", "workspace/todo.txt": "shop"},
    )
    (tmp_path / "outside.txt").write_text("secret")
    (base_directory / "notes.txt").write_text("hello")
    (base_directory / ".env").write_text("secret")
    (base_directory / "out").symlink_to(tmp_path)
    (base_directory / "soft.txt").symlink_to(profile / ".env")
    os.link(profile / "config.yaml", base_directory / "hard.txt")
    os.mkfifo(base_directory / "pipe")
    directory = FileTools(base_directory, Root(home.path))
    assert (
        directory.read_file("notes.txt"),
        directory.read_file(".hermes/profiles/p/workspace/todo.txt"),
    ) == ("hello", "shop")
    assert "notes.txt" in directory.list_files()
    profile_paths = [
        f".hermes/profiles/p/{file}"
        for file in (".env", "config.yaml", "auth.json", "workspace/../config.yaml")
    ]
    for path in (
        "../outside.txt",
        str(tmp_path / "outside.txt"),
        "out/outside.txt",
        ".env",
        "soft.txt",
        "hard.txt",
        "pipe",
        *profile_paths,
    ):
        with pytest.raises((PermissionError, ValueError)):
            directory.read_file(path)
    with pytest.raises(PermissionError):
        directory.list_files("..")
    with pytest.raises(PermissionError):
        FileTools(Path(profile), Root(home.path)).read_file("config.yaml")


def test_read_file_paginates_at_character_boundary(tmp_path, home):
    text = "x" * 5999 + "é€ end"
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    directory = FileTools(tmp_path, Root(home.path))
    first, _, offset = directory.read_file("a.txt").partition("\n[cut; continue at offset ")
    assert first + directory.read_file("a.txt", int(offset[:-1])) == text
