"""Tests of `profman.store.templates`."""

from tests.helpers.templates import write_user_template


def test_user_preset_extends_and_overrides_built_in(pm, home, ollama):
    write_user_template(
        "presets",
        "reasoning.toml",
        'extends = "reasoning"\ntemperature = 0.6\n[config]\n"agent.verbose" = true\n',
    )
    write_user_template(
        "presets",
        "coding.toml",
        'extends = "reasoning"\npersona = "coder"\n[config.platform_toolsets]\ncli = ["file", "terminal"]\n',
    )
    pm.create("p", preset="coding", runtime="hermes", model="roomy")
    assert pm.load("p").routes["main"].body == {
        "temperature": 0.6,
        "reasoning_effort": "medium",
    }
    assert home.read_config("p")["platform_toolsets"] == {"cli": ["file", "terminal"]}
    assert home.read_config("p")["agent"] == {
        "max_turns": 30,
        "verbose": True,
        "reasoning_effort": "medium",
    }
    assert "software engineer" in home.read_file("p", "SOUL.md")
    pm.apply_preset("fast", "p")
    assert "platform_toolsets" not in home.read_config("p")
