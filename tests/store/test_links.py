"""Symlinks between profiles."""

import os

import pytest

from tests.support import assert_rejected, get_finding_codes, get_finding_text, posix_only

pytestmark = posix_only


def test_set_config_reports_profile_that_shares_file(offline, home):
    home.create_profile("a", "timezone: UTC\n")
    (home.create_profile("b") / "config.yaml").unlink()
    (home.get_directory("b") / "config.yaml").symlink_to(home.get_directory("a") / "config.yaml")
    result = offline.set_config("a", "timezone", "CET")
    assert result.profiles == ["a", "b"]
    assert "shares config.yaml with a" in get_finding_text(result, "file-shared")


@pytest.fixture
def linked_profiles(home):
    """Create profiles `a` and `b`, where `.env` and one skill of `b` are symlinks into `a`."""
    home.create_profile("a", env="K=1\n", files={"skills/s/SKILL.md": "x"})
    (home.create_profile("b", files={"skills/own/SKILL.md": ""}) / ".env").symlink_to("../a/.env")
    (home.get_directory("b") / "skills/s").symlink_to(home.get_directory("a") / "skills/s")


def test_rename_and_undo_retarget_symlinks(offline, home, linked_profiles):
    offline.rename("a", "c")
    assert os.readlink(home.get_directory("b") / ".env") == "../c/.env"
    assert home.read_file("b", "skills/s/SKILL.md") == "x"
    offline.undo()
    assert os.readlink(home.get_directory("b") / "skills/s") == str(
        home.get_directory("a") / "skills/s"
    )


def test_delete_rejects_target_of_other_profiles_symlink(offline, home, linked_profiles):
    with assert_rejected("link-broken", home):
        offline.delete("a")


@pytest.mark.parametrize("target", [".env", "skills/s"])
def test_check_reports_dangling_symlink(offline, home, linked_profiles, target):
    (home.get_directory("a") / target).rename(home.get_directory("a") / "moved")
    assert "link-broken" in get_finding_codes(offline.check("b"))
