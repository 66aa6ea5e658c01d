"""Tests of `profman.features.use`."""

from tests.support import assert_rejected


def test_use_normalizes_name_and_is_idempotent(offline, home):
    home.create_profile("p")
    assert offline.use(" P ").saved
    assert (home.path / "active_profile").read_text() == "p\n"
    assert not offline.use("p").saved


def test_use_default_removes_active_profile_file(offline, home):
    home.create_profile("p")
    offline.use("p")
    offline.use("default")
    assert not (home.path / "active_profile").exists()


def test_use_rejects_missing_profile(offline, home):
    home.create_profile("p")
    with assert_rejected("profile-missing", home):
        offline.use("absent")
