"""Tests of `profman.features.route`."""


def test_check_url_replaces_container_url_for_live_checks(pm, home, ollama):
    pm.create(
        "p", runtime="hermes", model="thinker:30b", base_url="ollama:11434", check_url=ollama.url
    )
    assert home.read_config("p")["model"]["base_url"] == "http://ollama:11434/v1"
    assert pm.check("p").ok
    home.create_local_profile("q", "http://ollama:11434/v1", "roomy")
    assert pm.check("q", check_url=ollama.url).ok
