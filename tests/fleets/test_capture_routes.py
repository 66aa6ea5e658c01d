"""Tests of `profman.fleets.capture_routes`."""

from profman import Profman
from tests.helpers.fleets import write_fleet


def test_captured_delegate_recreates_missing_derived_model(pm, liam, ollama, tmp_path):
    pm.set_delegate("liam", model="thinker:30b", temperature=0.7)
    pm.capture(output="fleet.toml")
    del ollama.models["thinker:30b-ctx64k"]
    other = Profman(tmp_path / "other")
    other.apply("fleet.toml")
    assert other.load("liam").routes["delegate"].body == pm.load("liam").routes["delegate"].body
    assert other.check("liam").ok


def test_capture_has_no_drift_if_profiles_delegate_to_each_other(pm, home, liam, ollama):
    home.create_local_profile("nemo", ollama.url, "roomy")
    pm.set_delegate("liam", to="nemo")
    pm.set_delegate("nemo", to="liam")
    pm.capture(output="fleet.toml")
    assert pm.apply("fleet.toml", check=True).ok


def test_capture_writes_shared_url_once_and_keeps_preset(pm, ollama, serve, tmp_path):
    pm.create("a", preset="reasoning", model="roomy", runtime="hermes")
    pm.set_route("a", sampling="model", toolsets="lean")
    pm.add_fallback("a", model="plain")
    pm.set_delegate("a", model="thinker:30b")
    text, other_server = pm.capture().text, serve(*ollama.models.values())
    assert (text.count(ollama.url), 'preset = "reasoning"' in text) == (1, True), text
    assert pm.apply(write_fleet(text), check=True).ok
    (other := Profman(tmp_path / "other")).apply(
        write_fleet(text.replace(ollama.url, other_server.url))
    )
    assert {route.base_url for route in other.load("a").routes.values()} == {other_server.url}


def test_captured_custom_provider_route_recreates_derived_models(pm, home, ollama, tmp_path):
    config = {
        "model": {"name": "thinker:30b", "provider": "custom:lab"},
        "custom_providers": [{"name": "lab", "base_url": ollama.url}],
        "delegation": {"model": "thinker:30b", "provider": "lab"},
    }
    home.create_profile("p", config)
    assert pm.check("p", fix=True).ok
    pm.capture(output="fleet.toml")
    assert pm.apply("fleet.toml", check=True).ok
    ollama.models = {name: m for name, m in ollama.models.items() if "ctx64k" not in name}
    other = Profman(tmp_path / "other")
    assert other.apply("fleet.toml").models == ["thinker:30b-ctx64k"]
    assert other.check("p").ok and other.apply("fleet.toml", check=True).ok
