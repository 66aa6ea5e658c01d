"""Tests of `profman.pipeline.team_setup`."""

import pytest

from tests.helpers.teams import (
    TEAM,
    describe_profile,
    install_plugin,
    read_target_names,
    read_team_section,
)
from tests.support import (
    assert_rejected,
    get_finding_codes,
)

pytestmark = pytest.mark.usefixtures("team_members")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"to": []}, "usage"),
        ({"to": ["coder", "router"]}, "cycle"),
        ({"to": ["coder", "absent"]}, "profile-missing"),
        ({"to": ["coder", ""]}, "profile-missing"),
        ({"to": TEAM, "temperature": 0.5}, "usage"),
        ({"to": TEAM, "model": "plain"}, "usage"),
    ],
)
def test_set_team_rejects_invalid_request(pm, home, options, code):
    with assert_rejected(code, home):
        pm.set_delegate("router", **options)


def test_set_delegate_rejects_settings_for_team(offline, home):
    offline.set_delegate("router", to=TEAM)
    with assert_rejected("usage", home):
        offline.set_delegate("router", temperature=0.5)


def test_set_team_rejects_legacy_hermes(pm, home, old_hermes):
    with assert_rejected("intent-not-carried", home) as rejection:
        pm.set_delegate("router", to=TEAM)
    assert "require Hermes 1.0" in str(rejection.value)


def test_set_team_rejects_standalone_parent(offline, home):
    offline.set_route("router", runtime="standalone")
    with assert_rejected("intent-not-carried", home):
        offline.set_delegate("router", to=TEAM)


def test_set_team_allows_mutual_delegation(offline, home):
    install_plugin(home, "coder")
    offline.set_delegate("router", to=TEAM)
    assert offline.set_delegate("coder", to=["router", "writer"]).saved


def test_set_team_uses_generated_description(offline, home):
    describe_profile(home, "coder", "Generated.\ndescription_auto: true")
    offline.set_delegate("router", to=["coder"])
    assert read_team_section(home)["profiles"] == [{"name": "coder", "description": "Generated."}]


def test_clone_of_router_has_team_and_plugin(pm, home):
    pm.set_delegate("router", to=TEAM)
    assert get_finding_codes(pm.create("copy", clone_from="router")) == []
    assert read_target_names(home, "copy") == TEAM
    assert get_finding_codes(pm.check("copy")) == []
