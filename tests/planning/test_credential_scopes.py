"""Tests of `profman.planning.credential_scopes`."""

from profman.simulator import SimulatedModel
from tests.helpers.api_keys import URL_A, URL_B
from tests.support import assert_rejected, get_finding_codes


def test_set_route_sends_no_provider_key_while_planning(pm, home, ollama):
    home.create_profile(
        "p", "model: {default: plain, provider: deepseek}", "DEEPSEEK_API_KEY=vendor-key\n"
    )
    with assert_rejected("key-leak", home):
        pm.set_route("p", provider="deepseek", base_url=ollama.url, effort="low")
    assert "vendor-key" not in str(ollama.requests)


def test_set_route_sends_no_new_key_during_server_discovery(pm, home, ollama, serve):
    current = serve(SimulatedModel("old"))
    home.create_local_profile("p", current.url, "old")
    pm.set_route("p", model="roomy", api_key="new-key-1")
    assert "new-key-1" not in str(current.requests)


def test_unused_key_stays_bound_to_its_host(offline, home):
    home.create_local_profile("p", URL_A, "m", env="K=key-for-a\n", api_key="${K}")
    offline.set_config("p", "providers.lab", {"base_url": URL_B})
    offline.set_config("p", "model.provider", "lab")
    offline.set_config("p", "model.base_url", URL_B)
    with assert_rejected("key-leak", home):
        offline.set_config("p", "model.provider", "custom")


def test_external_url_edit_blocks_key_until_it_is_set_again(pm, home, ollama, serve):
    other = serve(SimulatedModel("roomy", num_ctx=65536))
    pm.create("p", model="roomy", base_url=ollama.url, api_key="key-for-a")
    (home.get_directory("p") / "config.yaml").write_text(
        home.read_file("p").replace(ollama.url, other.url)
    )
    assert get_finding_codes(pm.check("p")) == ["key-leak"]
    with assert_rejected("key-leak"):
        pm.ask("p", "Hello")
    assert other.requests == []
    pm.set_route("p", base_url=other.url, api_key="key-for-a")
    assert get_finding_codes(pm.check("p")) == []


def test_undo_rejects_restoring_previous_key_for_new_url(offline, home):
    offline.create("p", model="m", base_url=URL_A, api_key="first-key")
    offline.set_route("p", api_key="second-key")
    (home.get_directory("p") / "config.yaml").write_text(home.read_file("p").replace(URL_A, URL_B))
    with assert_rejected("key-leak", home):
        offline.undo()


def test_key_is_sent_only_to_its_original_host(pm, home, ollama, serve, monkeypatch):
    authenticated_server = serve(SimulatedModel("guarded", num_ctx=65536), key="it's $ecret #1")
    monkeypatch.setenv("LAB_KEY", "it's $ecret #1")
    pm.create(
        "p",
        runtime="hermes",
        model="guarded",
        base_url=authenticated_server.url.removesuffix("/v1"),
        api_key_env="LAB_KEY",
    )
    monkeypatch.delenv("LAB_KEY")
    assert home.read_config("p")["model"]["api_key"] == "${LAB_KEY}"
    assert pm.check("p").ok
    with assert_rejected("key-leak", home):
        pm.set_config("p", "model.base_url", ollama.url)
    pm.set_route("p", model="roomy")
    assert "api_key" not in home.read_config("p")["model"]
    assert "ecret" not in str(ollama.requests)
