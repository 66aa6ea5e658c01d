"""Tests of `profman.features.team_links`."""

import pytest

from tests.helpers.teams import (
    build_delegation,
    build_entries,
    create_router,
    read_target_names,
    read_team_section,
)
from tests.support import (
    get_finding_codes,
    get_finding_text,
)

pytestmark = pytest.mark.usefixtures("team_members")


@pytest.fixture
def original(home, ollama):
    """The config of a router whose routes have user-defined values."""
    entries = [{"name": "coder", "description": "Mine.", "label": "c"}, *build_entries("writer")]
    create_router(home, ollama.url, delegation=build_delegation(entries, default="coder"))
    return home.read_config("router")


def test_rename_updates_route_and_default(pm, home, original):
    assert get_finding_codes(pm.rename("coder", "dev")) == []
    section = read_team_section(home)
    assert section["profiles"][0] == {"name": "dev", "description": "Mine.", "label": "c"}
    assert section["default"] == "dev"
    assert get_finding_codes(pm.undo()) == []
    assert home.read_config("router") == original


def test_rename_updates_inactive_route(offline, home, original):
    offline.clear_delegate("router")
    offline.rename("coder", "dev")
    assert read_target_names(home) == ["dev", "writer"]


def test_delete_removes_route_until_undo_or_restore(pm, home, original):
    assert get_finding_codes(pm.delete("coder")) == ["delegate-orphaned"]
    assert read_team_section(home) == {"profiles": build_entries("writer")}
    pm.undo()
    assert home.read_config("router") == original

    pm.delete("coder")
    pm.delete("writer")
    assert "delegation" not in home.read_config("router")
    pm.restore("writer")
    assert get_finding_codes(pm.restore("coder")) == []
    assert home.read_config("router") == original


def test_restore_under_new_name_restores_route(pm, home, original):
    pm.delete("coder")
    pm.set_route("router", temperature=0.5)
    pm.restore("coder", "dev")
    assert read_target_names(home) == ["dev", "writer"]
    assert pm.load("router").routes["main"].body["temperature"] == 0.5


def test_restore_adds_route_and_default_to_changed_team(offline, home, original):
    offline.delete("coder")
    offline.rename("writer", "author")
    assert get_finding_codes(offline.restore("coder")) == []
    offline.rename("author", "writer")
    assert home.read_config("router") == original


@pytest.mark.parametrize("names", [["coder", "writer"], ["coder", "writer", "critic"]])
def test_restore_in_order_of_deletion_restores_team(offline, home, original, names):
    offline.set_delegate("router", to=["coder", "writer", "critic"])
    expected = home.read_config("router")
    for name in names:
        offline.delete(name)
    for name in names:
        offline.restore(name)
    actual = home.read_config("router")
    for config in (expected, actual):
        entries = config["delegation"]["backends"]["profile_routes"]["profiles"]
        entries.sort(key=lambda entry: entry["name"])
    assert actual == expected


def test_restore_does_not_reactivate_cleared_team(offline, home, original):
    offline.delete("coder")
    offline.clear_delegate("router")
    assert "inactive" in get_finding_text(offline.restore("coder"), "changed-elsewhere")
    assert "backend" not in home.read_config("router")["delegation"]
    assert read_team_section(home)["profiles"][0]["description"] == "Mine."


def test_restore_reports_replaced_default(offline, home, original):
    offline.delete("coder")
    offline.set_config("router", "delegation.backends.profile_routes.default", "writer")
    assert "default: coder" in get_finding_text(offline.restore("coder"), "changed-elsewhere")
    assert read_team_section(home)["default"] == "writer"


def test_restore_of_hosted_target_names_dropped_values(offline, home, original):
    offline.set_route("coder", model="m", base_url="https://llm.example.org/v1")
    offline.delete("coder")
    offline.set_route("router", local_only=True)
    text = get_finding_text(offline.restore("coder"), "changed-elsewhere")
    assert "description: Mine.; label: c; default: coder" in text
    assert read_target_names(home) == ["writer"]


def test_restore_of_parent_warns_of_missing_target(offline, original):
    offline.delete("router")
    offline.rename("coder", "dev")
    assert "no profile coder" in get_finding_text(offline.restore("router"), "delegate-orphaned")
