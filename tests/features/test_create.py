"""Tests of `profman.features.create`."""


def test_create_standalone_profile_writes_exact_preset_values(pm, home, ollama):
    pm.create("solo", preset="reasoning", model="thinker:30b")
    config = home.read_config("solo")
    assert pm.load("solo").state.runtime == "standalone"
    assert (
        config["terminal"]["timeout"],
        config["model"]["context_length"],
        config["agent"]["max_turns"],
    ) == (300, 8192, 30)
    assert config["providers"]["profman"]["extra_body"] == {"temperature": 0.2}
    assert config["model"]["max_tokens"] == 4096
    assert ollama.models[config["model"]["default"]].served_context_length == 8192
    assert pm.load("solo").routes["main"].timeout == 300


def test_create_infers_runtime_from_source_or_installed_hermes(pm, home, request):
    pm.create("one")
    pm.create("two", clone_from="one")
    request.getfixturevalue("hermes_on_path")
    pm.create("three")
    assert [row.runtime for row in pm.profiles().profiles] == ["standalone", "hermes", "standalone"]
