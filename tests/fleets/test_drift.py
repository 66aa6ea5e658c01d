"""Tests of `profman.fleets.drift`."""

import pytest

from tests.helpers.fleets import apply_sample_fleet, write_fleet
from tests.support import get_finding_text


@pytest.fixture
def applied_fleet(pm, ollama, serve, monkeypatch):
    return apply_sample_fleet(pm, ollama, serve, monkeypatch)


def test_profile_edit_warns_only_if_fleet_apply_would_revert_it(applied_fleet, pm):
    assert "agent.max_turns" in get_finding_text(
        pm.set_config("desk", "agent.max_turns", 7), "fleet-managed"
    )
    assert get_finding_text(pm.clear_fallbacks("desk"), "fleet-managed")
    assert not get_finding_text(pm.set_config("desk", "timezone", "UTC"), "fleet-managed")
    assert not get_finding_text(
        pm.apply(write_fleet(applied_fleet.replace("variables", "max_turns = 9\nvariables"))),
        "fleet-managed",
    )
    pm.apply(write_fleet("[profiles.other]\n"))
    assert not get_finding_text(pm.set_config("desk", "agent.max_turns", 8), "fleet-managed")


def test_rename_and_delete_warn_that_fleet_recreates_profile(applied_fleet, pm):
    assert "create desk again" in get_finding_text(pm.rename("desk", "table"), "fleet-managed")
    pm.undo()
    assert "create desk again" in get_finding_text(pm.delete("desk"), "fleet-managed")


def test_profile_edit_does_not_warn_if_it_matches_edited_fleet_file(applied_fleet, pm):
    write_fleet(applied_fleet + "max_turns = 12\n")
    assert not get_finding_text(pm.set_config("desk", "agent.max_turns", 12), "fleet-managed")
