"""Tests of `profman.planning.main_slot`."""

from pathlib import Path

from tests.support import get_finding_text


def test_preset_is_deferred_until_model_is_set(pm, ollama):
    created = pm.create("solo", preset="reasoning")
    assert "profman route set solo --model" in get_finding_text(created, "model-unset")
    pm.set_route("solo", model="thinker:30b")
    assert pm.load("solo").routes["main"].body["temperature"] == 0.2


def test_deferred_preset_keeps_options_and_later_edits(pm, ollama):
    Path("Mine.toml").write_text('extends = "reasoning"\n')
    pm.create("p", runtime="hermes", preset="Mine.toml", temperature=0.7, max_turns=10)
    Path("Mine.toml").unlink()
    pm.set_config("p", "agent.max_turns", 12)
    pm.set_route("p", model="thinker:30b")
    route = pm.load("p").routes["main"]
    assert (route.body, route.max_turns, route.context) == (
        {"temperature": 0.7, "reasoning_effort": "medium"},
        12,
        65536,
    )
