"""Tests of `profman.pipeline.saved_checks`."""

from profman.pipeline.context import Context, Options
from profman.pipeline.saved_checks import check_saved_profiles
from tests.support import assert_rejected


def check_offline(home, *names):
    return check_saved_profiles(Context(Options(home.path, offline=True)), list(names), None)


def test_check_reports_unparsable_profiles_in_requested_order(home):
    for name in "ab":
        home.create_profile(name, "model: [\n")
    result = check_offline(home, "b", "a")
    assert not result.ok
    assert [(finding.profile, finding.code) for finding in result.findings] == [
        ("b", "file-unparsable"),
        ("a", "file-unparsable"),
    ]


def test_check_rejects_missing_profile(home):
    home.create_profile("p")
    with assert_rejected("profile-missing"):
        check_offline(home, "p", "absent")
