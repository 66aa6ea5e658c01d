"""Tests of `profman.pipeline.amendments`."""

from unittest.mock import Mock

import pytest

from profman import ProfmanError
from profman.pipeline import saving, slot_setup
from profman.servers import read_rate_probe
from tests.fake_servers import FakeOpenAiServer


@pytest.fixture
def get_call_counts(monkeypatch):
    """Spy on both halves of the planner."""
    route_slot = Mock(wraps=slot_setup.route_slot)
    plan_slot = Mock(wraps=slot_setup.plan_slot)
    monkeypatch.setattr(slot_setup, "route_slot", route_slot)
    monkeypatch.setattr(slot_setup, "plan_slot", plan_slot)
    return lambda: (route_slot.call_count, plan_slot.call_count)


def test_apply_preset_plans_once_when_model_is_derived(pm, liam, get_call_counts):
    result = pm.apply_preset("reasoning", "liam", model="thinker:30b")
    assert result.saved
    assert result.models == ["thinker:30b-ctx64k"]
    assert get_call_counts() == (1, 1)


def test_apply_preset_plans_once_when_slow_model_raises_timeouts(
    pm, liam, monkeypatch, get_call_counts
):
    monkeypatch.setattr(read_rate_probe, "_compute_read_rate", lambda *_: 15)
    result = pm.apply_preset("reasoning", "liam", model="thinker:30b")
    assert pm.load("liam").routes["main"].timeout > result.speed[0].first_turn_seconds > 900
    assert get_call_counts() == (1, 1)


@pytest.fixture
def strict_server(serve):
    """A server that lists its effort levels only when it rejects one."""

    def reject_effort(body):
        if body.get("reasoning_effort") in (None, "low", "xhigh"):
            return ""
        return "reasoning_effort must be one of low, xhigh"

    return serve(make=FakeOpenAiServer, listed={"context_length": 131072}, get_error=reject_effort)


def test_apply_preset_plans_once_when_effort_is_rejected(pm, home, strict_server, get_call_counts):
    home.create_local_profile("p", strict_server.url, "m")
    pm.apply_preset("reasoning-deep", "p")
    assert pm.load("p").routes["main"].effort == "xhigh"
    assert get_call_counts() == (1, 1)


def test_apply_preset_plans_again_when_file_changes_before_save(
    pm, home, liam, monkeypatch, get_call_counts
):
    save_plan = saving.save_plan

    def edit_config_and_save(root, plan):
        monkeypatch.setattr(saving, "save_plan", save_plan)
        home.create_profile("liam", home.read_file("liam") + "# concurrent edit\n")
        return save_plan(root, plan)

    monkeypatch.setattr(saving, "save_plan", edit_config_and_save)
    result = pm.apply_preset("reasoning", "liam", model="thinker:30b")
    assert "# concurrent edit" in home.read_file("liam")
    assert result.models == ["thinker:30b-ctx64k"]
    assert get_call_counts() == (2, 2)


def test_apply_fleet_amends_rejected_effort_in_clone_and_delegate(
    pm, home, strict_server, tmp_path
):
    home.create_local_profile("p", strict_server.url, "m")
    fleet = tmp_path / "fleet.toml"
    fleet.write_text(
        'format = 1\n[profiles.p]\npreset = "reasoning-deep"\n'
        '[profiles.q]\nclone_from = "p"\ndelegate_to = "p"\n'
    )
    pm.apply(fleet)
    routes = pm.load("q").routes
    assert routes["main"].effort == "xhigh"
    assert routes["delegate"].effort == "xhigh"
    assert pm.check("q").findings == []


def test_apply_fleet_does_not_amend_verbatim_effort(pm, home, strict_server, tmp_path):
    home.create_local_profile("p", strict_server.url, "m")
    fleet = tmp_path / "fleet.toml"
    fleet.write_text(
        'format = 1\n[profiles.p]\npreset = "fast"\n'
        '[profiles.p.config]\n"agent.reasoning_effort" = "high"\n'
    )
    with pytest.raises(ProfmanError) as raised:
        pm.apply(fleet)
    assert raised.value.code == "effort-rejected"
