"""Tests of `profman.servers.discovery`."""

from profman.formats import urls
from tests.fake_servers import FakeOpenAiServer
from tests.support import create_replay_handler, get_finding_text


def test_discovery_includes_both_llamacpp_ports():
    assert {9931, 8080} <= {urls.parse_origin(url)[2] for url in urls.list_default_server_urls({})}


def test_models_reports_server_that_requires_api_key(cli, pm, ollama, serve, monkeypatch):
    authenticated_server = serve(
        make=FakeOpenAiServer,
        routes={"/v1/models": create_replay_handler("vllm-models-badkey.http")},
    )
    monkeypatch.setenv("PROFMAN_SERVERS", f"{ollama.url},{authenticated_server.url}")
    assert f"--base-url {authenticated_server.url} --api-key-env" in get_finding_text(
        pm.models(), "key-rejected"
    )
    monkeypatch.setenv("PROFMAN_SERVERS", authenticated_server.url)
    assert "requires an API key" in cli("models").err
