"""Tests of `profman.fleets.profile_table`."""

from pathlib import Path

import pytest

from tests.helpers.api_keys import create_profiles_with_distinct_keys, get_main_route
from tests.helpers.fleets import apply_sample_fleet, write_fleet


@pytest.fixture
def applied_fleet(pm, ollama, serve, monkeypatch):
    return apply_sample_fleet(pm, ollama, serve, monkeypatch)


@pytest.fixture
def profiles_with_distinct_keys(pm, serve, monkeypatch):
    create_profiles_with_distinct_keys(pm, serve, monkeypatch)


def test_config_keys_override_preset_and_delegate_without_drift(pm, home, ollama):
    home.create_local_profile("a", ollama.url, "roomy", env="TERMINAL_TIMEOUT=60\n")
    raw = "agent.max_turns = 5, delegation.max_iterations = 6, terminal.timeout = 70"
    pm.apply(
        write_fleet(
            f'[profiles.a]\npreset = "reasoning"\ndelegate.model = "thinker:30b"\nconfig = {{ {raw} }}'
        )
    )
    assert [route.max_turns for route in pm.load("a").routes.values()] == [5, 6]
    assert pm.load("a").dotenv == {"TERMINAL_TIMEOUT": "70"}
    assert not pm.apply("fleet.toml").saved


def test_apply_updates_fallbacks_and_description(applied_fleet, pm, home):
    before = home.take_snapshot()
    changed = pm.apply(
        write_fleet(applied_fleet.replace('"plain", ', "").replace("quickly", "slowly"))
    )
    assert "description" in [change.key for change in changed.changes]
    assert [r.api_key for r in pm.load("desk").routes.values() if r.slot.role == "fallback"] == [
        "lab-key"
    ]
    pm.undo()
    assert home.take_snapshot() == before


def test_apply_prefers_stored_key_to_shell_variable(pm, profiles_with_distinct_keys):
    url = get_main_route(pm, "a").base_url
    Path("f.toml").write_text(f'[profiles.a]\nbase_url = "{url}"\napi_key_env = "LAB_KEY"')
    assert pm.apply("f.toml").changes == []
