"""Tests of `profman.planning.managed_keys`."""


def test_preset_switch_reverts_only_unedited_keys(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url, "roomy", extra={"agent": {"reasoning_effort": "low"}}
    )
    pm.apply_preset("fast", "p")
    assert home.read_config("p")["agent"]["reasoning_effort"] == "none"
    pm.apply_preset("reasoning", "p")
    assert home.read_config("p")["agent"]["reasoning_effort"] == "low"
    pm.apply_preset("reasoning-deep", "p")
    pm.set_config("p", "agent.reasoning_effort", "medium")
    pm.apply_preset("reasoning-small", "p")
    assert home.read_config("p")["agent"] == {"reasoning_effort": "medium", "max_turns": 20}
