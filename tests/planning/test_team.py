"""Tests of `profman.planning.team`."""

import pytest

from profman.hermes.deferral import list_eager_tools
from tests.helpers.teams import (
    TEAM,
    build_delegation,
    build_entries,
    create_router,
    describe_profile,
    read_team_section,
)
from tests.support import (
    get_finding_codes,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members")


def test_set_team_writes_routes_with_descriptions(pm, home):
    result = pm.set_delegate("router", to=["Coder", "writer", "coder"])
    assert home.read_config("router")["delegation"] == build_delegation(build_entries(*TEAM))
    assert "get the API keys" in get_finding_text(result, "delegate-keys-shared")
    assert get_finding_codes(pm.check("router")) == []
    assert not pm.set_delegate("router", to=TEAM).saved


def test_set_team_keeps_user_defined_values(offline, home, ollama):
    entry = {"name": "coder", "description": "Mine.", "label": "c"}
    create_router(home, ollama.url, delegation=build_delegation([entry], default="coder"))
    expected = {"profiles": [entry, *build_entries("writer")], "default": "coder"}
    offline.set_delegate("router", to=TEAM)
    assert read_team_section(home) == expected

    assert "inactive" in get_finding_text(offline.clear_delegate("router"), "delegate-limits")
    assert "backend" not in home.read_config("router")["delegation"]
    offline.set_delegate("router", to=TEAM)
    assert read_team_section(home) == expected

    offline.set_delegate("router", to=["writer", "critic"])
    assert read_team_section(home) == {"profiles": build_entries("writer", "critic")}


def test_set_team_updates_only_copied_descriptions(offline, home):
    offline.set_delegate("router", to=TEAM)
    offline.set_config(
        "router", "delegation.backends.profile_routes.profiles[1].description", "Mine."
    )
    for name in TEAM:
        describe_profile(home, name, "New.")
    offline.set_delegate("router", to=TEAM)
    assert [entry["description"] for entry in read_team_section(home)["profiles"]] == [
        "New.",
        "Mine.",
    ]


def test_set_team_warns_of_target_without_description(offline, home):
    (home.get_directory("coder") / "profile.yaml").unlink()
    result = offline.set_delegate("router", to=TEAM)
    assert "hermes profile describe coder" in get_finding_text(result, "delegate-description")
    assert read_team_section(home)["profiles"][0] == {"name": "coder"}


def test_switching_between_team_and_delegate_leaves_no_keys(pm, home):
    original = home.read_config("router")
    pm.set_delegate("router", to="coder")
    with_delegate = home.read_config("router")
    pm.set_delegate("router", to=TEAM)
    assert home.read_config("router") == original | {
        "delegation": build_delegation(build_entries(*TEAM))
    }
    assert pm.load("router").state.delegate_to == ""
    pm.set_delegate("router", to="coder")
    assert home.read_config("router") == with_delegate
    pm.set_delegate("router", to=TEAM)
    pm.clear_delegate("router")
    assert home.read_config("router") == original


@pytest.mark.parametrize("is_team_first", [True, False])
def test_team_keeps_delegation_tool_with_reduced_toolsets(offline, home, is_team_first):
    for toolsets in ("lean", "on-demand"):
        if is_team_first:
            offline.set_delegate("router", to=TEAM)
        offline.set_route("router", toolsets=toolsets)
        if not is_team_first:
            offline.set_delegate("router", to=TEAM)
        assert "delegate_task" in list_eager_tools(offline.load("router").settings)
        offline.clear_delegate("router")
    assert "delegate_task" not in list_eager_tools(offline.load("router").settings)


def test_delegate_fallback_warns_that_team_does_not_use_it(offline):
    offline.set_delegate("router", to=TEAM)
    result = offline.add_fallback("router", for_="delegate", model="roomy")
    assert "delegate-limits" in get_finding_codes(result, "warning")
    assert "fallback add coder" in get_finding_text(result, "delegate-limits")

    offline.clear_delegate("router")
    result = offline.set_delegate("router", to=TEAM)
    assert "fallback add coder" in get_finding_text(result, "delegate-limits")
