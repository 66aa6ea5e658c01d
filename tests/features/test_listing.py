"""Tests of `profman.features.listing`."""

from profman.features.listing import list_profiles
from profman.pipeline.context import Options
from tests.helpers.local_configs import VALID_CONFIG


def test_list_profiles_warns_of_unparsable_profile_and_continues(home):
    home.create_profile("a", "model: [\n")
    home.create_profile("b", VALID_CONFIG)
    result = list_profiles(Options(home.path, offline=True))
    assert [(row.name, row.model) for row in result.profiles] == [("a", ""), ("b", "m")]
    assert [(finding.profile, finding.level) for finding in result.findings] == [("a", "warning")]


def test_list_profiles_masks_password_in_url(home):
    home.create_local_profile("p", "http://user:made-up-password@127.0.0.1:1/v1", "m")
    (row,) = list_profiles(Options(home.path, offline=True)).profiles
    assert "127.0.0.1:1" in row.base_url
    assert "made-up-password" not in row.base_url
