"""Tests of `profman.cli.commands.presets`."""


def test_preset_save_writes_preset_that_reproduces_profile_tuning(cli, pm, ollama):
    pm.create(
        "a",
        preset="reasoning",
        model="roomy",
        temperature=0.55,
        effort="low",
        context="16k",
        max_tokens=3000,
    )
    assert cli("preset", "save", "mine", "--from", "a").code == 0
    pm.create("b", preset="mine", model="roomy")
    assert [change.key for change in pm.diff("a", "b").changes] == ["preset", "SOUL.md"]
    assert "mine" in cli("preset", "list").out
    assert "16384" in cli("preset", "show", "mine").out
