"""Tests of `profman.planning.keep_alive`."""

import pytest

from profman import Profman
from tests import fake_servers
from tests.helpers.local_configs import URL
from tests.helpers.server_checks import start_ollama
from tests.mock_ollama import OllamaModel
from tests.support import assert_rejected, get_finding_text


def get_fields(pm, name="p", slot="main"):
    request = pm.show(name).routes[slot].request
    return {field: request[field] for field in ("keep_alive", "ttl") if field in request}


def list_unset_messages(report):
    return [finding.message for finding in report.findings if finding.code == "intent-not-carried"]


@pytest.fixture
def server(pm, home, serve):
    """A mock Ollama, on which profile `p` has a keep-alive of 90 minutes."""
    models = (OllamaModel(name, num_ctx=65536) for name in ("m", "other"))
    server = start_ollama(home, serve, *models)
    pm.set_route("p", keep_alive="90m")
    return server


@pytest.fixture
def lm_studio(serve):
    return serve(make=fake_servers.create_lm_studio)


def test_invalid_duration_is_rejected(offline, home):
    home.create_local_profile("p", URL, "m")
    with assert_rejected("value-invalid", home):
        offline.set_route("p", keep_alive="a while")


@pytest.mark.parametrize("is_offline", [False, True])
def test_other_model_inherits_value(home, server, is_offline):
    pm = Profman(home.path, offline=is_offline)
    assert list_unset_messages(pm.set_route("p", model="other")) == []
    assert get_fields(pm) == {"keep_alive": "1h30m"}


def test_server_change_translates_field(pm, server, lm_studio):
    assert list_unset_messages(pm.set_route("p", base_url=lm_studio.url)) == []
    assert get_fields(pm) == {"ttl": 5400}
    pm.set_route("p", base_url=server.url)
    assert get_fields(pm) == {"keep_alive": "1h30m"}


@pytest.mark.parametrize(
    ("create_server", "flag"),
    [
        (fake_servers.create_llama_cpp, "--slot-save-path"),
        (fake_servers.create_vllm, "--enable-prefix-caching"),
    ],
)
def test_server_without_field_gets_advice(pm, serve, server, create_server, flag):
    report = pm.set_route("p", base_url=serve(make=create_server).url)
    assert flag in get_finding_text(report, "intent-not-carried")
    assert get_fields(pm) == {}


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": URL},
        {"model": "m:cloud"},
        {"provider": "openrouter", "model": "a/b", "api_key": "sk-or-test-0123456789"},
        {
            "base_url": "https://api.groq.com/openai/v1",
            "api_key": "test-0123456789",
            "keep_alive": 5,
        },
    ],
)
def test_unknown_or_hosted_server_gets_no_field(offline, server, options):
    [message] = list_unset_messages(offline.set_route("p", **options))
    assert "keep_alive was not set" in message
    assert get_fields(offline) == {}


def test_config_set_of_url_reports_dropped_field(offline, server):
    report = offline.set_config("p", "model.base_url", URL)
    assert "keep_alive" in get_finding_text(report, "intent-not-carried")
    assert get_fields(offline) == {}


def test_lmstudio_provider_gets_no_field(pm, home, lm_studio):
    model = {"default": "m", "provider": "lmstudio", "base_url": lm_studio.url}
    home.create_profile("p", {"model": model})
    report = pm.set_route("p", keep_alive="1h")
    assert "provider lmstudio" in get_finding_text(report, "intent-not-carried")
    assert get_fields(pm) == {}


def test_forever_is_finite_on_lm_studio(pm, server, lm_studio):
    report = pm.set_route("p", base_url=lm_studio.url, keep_alive="forever")
    assert "24 days" in get_finding_text(report, "intent-not-carried")
    assert 'keep_alive = "forever"' in pm.capture("p").text


def test_value_is_kept_until_model_is_set(pm, server):
    pm.save_preset("mine", source="p")
    pm.create("q", preset="mine")
    pm.set_route("q", model="m", base_url=server.url)
    assert get_fields(pm, "q") == {"keep_alive": "1h30m"}


def test_saved_preset_applies_to_other_server_until_replaced(pm, server, lm_studio):
    assert "extra_body" not in pm.save_preset("mine", source="p").text
    pm.create("q", model="m", base_url=lm_studio.url, preset="mine")
    assert get_fields(pm, "q") == {"ttl": 5400}
    pm.apply_preset("reasoning", "q")
    assert get_fields(pm, "q") == {}


def test_captured_fleet_reproduces_value(pm, server, lm_studio, tmp_path):
    pm.create("q", model="m", base_url=lm_studio.url, preset="reasoning", keep_alive=600)
    fleet = tmp_path / "fleet.toml"
    assert "extra_body" not in pm.capture(output=fleet).text
    other = Profman(tmp_path / "other")
    other.apply(fleet)
    assert get_fields(other) == {"keep_alive": "1h30m"}
    assert get_fields(other, "q") == {"ttl": 600}
    assert other.apply(fleet).changes == []


@pytest.mark.parametrize("is_offline", [False, True])
def test_delegate_copies_field_of_source(pm, home, server, lm_studio, is_offline):
    pm.create("q", model="m", base_url=lm_studio.url, keep_alive=600)
    Profman(home.path, offline=is_offline).set_delegate("p", to="q")
    assert get_fields(pm, slot="delegate") == {"ttl": 600}
    assert get_fields(pm) == {"keep_alive": "1h30m"}


def test_undo_restores_value(pm, server):
    pm.set_route("p", keep_alive="forever")
    assert get_fields(pm) == {"keep_alive": -1}
    pm.undo("p")
    assert get_fields(pm) == {"keep_alive": "1h30m"}
