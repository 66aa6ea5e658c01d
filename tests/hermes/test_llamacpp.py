"""`provider: llamacpp`: the server is found as Hermes finds it, and then checked and tuned."""

import json
import os

import psutil
import pytest

from profman.hermes import llamacpp
from profman.simulator import SimulatedModel
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.support import find_free_port, get_finding_codes, get_finding_text, list_chat_requests

MANAGED_KEY = "managed-key-0123456789"
CONFIG = {"model": {"default": "m", "provider": "llamacpp"}}


def get_port(server):
    return int(server.url.removesuffix("/v1").rpartition(":")[2])


@pytest.fixture
def start_server(serve):
    def start_server(context_length=65536, **options):
        props = {"build_info": "b1", "default_generation_settings": {"n_ctx": context_length}}
        listed = {"owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}
        models = [SimulatedModel(name, num_ctx=context_length) for name in ("m", "other")]
        return serve(
            *models,
            make=FakeOpenAiServer,
            listed=listed,
            routes={"/props": create_static_handler(props)},
            **options,
        )

    return start_server


def write_record(home, server, **overrides):
    record = {
        "base_url": server.url,
        "api_key": MANAGED_KEY,
        "pid": os.getpid(),
        "executable": psutil.Process().exe(),
    }
    home.create_profile("default", files={llamacpp.STATE_FILE: json.dumps(record | overrides)})


@pytest.fixture
def managed_server(home, start_server):
    server = start_server(key=MANAGED_KEY)
    write_record(home, server)
    home.create_profile("p", CONFIG | {"local_runtime": {"enabled": True}})
    return server


def test_check_rejects_small_context_on_default_port(pm, home, start_server, monkeypatch):
    monkeypatch.setattr(llamacpp, "DEFAULT_PORT", get_port(start_server(4096)))
    home.create_profile("p", CONFIG)
    assert "-c 65536" in get_finding_text(pm.check("p"), "window-too-small")


def test_check_finds_server_only_on_listed_port(pm, home, start_server):
    server = start_server()
    home.create_profile("p", CONFIG)
    assert get_finding_codes(pm.check("p")) == ["server-unreachable"]
    pm.set_config("p", "local_runtime.detect_ports", [find_free_port(), get_port(server)])
    assert "answers" in pm.check("p").verified[0]


@pytest.mark.parametrize("server_kind", ["another server", "keyed llama-server"])
def test_check_skips_port_that_hermes_skips(
    pm, home, serve, start_server, monkeypatch, server_kind
):
    server = (
        serve(make=FakeOpenAiServer) if server_kind == "another server" else start_server(key="k")
    )
    monkeypatch.setattr(llamacpp, "DEFAULT_PORT", get_port(server))
    home.create_profile("p", CONFIG)
    assert get_finding_codes(pm.check("p")) == ["server-unreachable"]
    assert list_chat_requests(server) == []


def test_offline_check_probes_no_port(offline, home, start_server):
    server = start_server()
    home.create_profile("p", CONFIG | {"local_runtime": {"detect_ports": [get_port(server)]}})
    assert get_finding_codes(offline.check("p")) == []
    assert server.requests == []


def test_preset_tunes_managed_server_without_storing_its_key(pm, home, managed_server):
    assert "answers" in pm.apply_preset("reasoning", "p").verified[0]
    assert home.read_config("p")["model"] == CONFIG["model"]
    assert pm.show("p").routes["main"].request["temperature"] == 0.2
    assert get_finding_codes(pm.check("p")) == []
    assert MANAGED_KEY not in str([pm.load("p").contents, pm.show("p")])


def test_ask_models_doctor_and_compare_use_managed_server(pm, managed_server):
    assert pm.ask("p", "Hello").answer == "PONG"
    assert {row.name: row.used_by for row in pm.models().models} == {"m": ["p"], "other": []}
    assert [step.status for step in pm.doctor("p").steps][:4] == ["ok", "not run", "ok", "ok"]
    compared = pm.compare("p", models=["other"], samples=1)
    assert {candidate.name for candidate in compared.candidates} == {"p", "other"}


def test_model_change_keeps_provider_and_tuning(pm, home, managed_server):
    pm.set_route("p", temperature=0.4)
    pm.set_route("p", model="other")
    assert home.read_config("p")["model"] == {"default": "other", "provider": "llamacpp"}
    assert pm.show("p").routes["main"].request["temperature"] == 0.4


def test_create_finds_model_on_managed_server(pm, home, managed_server):
    pm.create("q", model="other", preset="reasoning", runtime="hermes")
    assert home.read_config("q")["model"] == {"default": "other", "provider": "llamacpp"}


@pytest.mark.parametrize("options", [{"to": "q"}, {"model": "m", "temperature": 0.7}])
def test_set_delegate_tunes_delegate_independently_of_parent(pm, home, managed_server, options):
    pm.create("q", clone_from="p", temperature=0.7)
    pm.set_route("p", temperature=0.1)
    before = home.read_config("p")
    pm.set_delegate("p", **options)
    routes = pm.show("p").routes
    assert [routes[slot].request["temperature"] for slot in routes] == [0.1, 0.7]
    assert home.read_config("p")["delegation"]["provider"] == "llamacpp"
    assert MANAGED_KEY not in str(pm.load("p").contents)
    assert get_finding_codes(pm.check("p")) == []
    pm.clear_delegate("p")
    assert home.read_config("p") == before


def test_add_fallback_writes_llamacpp_provider(pm, home, managed_server):
    pm.add_fallback("p", model="other")
    assert home.read_config("p")["fallback_providers"] == [
        {"model": "other", "provider": "llamacpp"}
    ]


def test_check_skips_server_of_stale_record(pm, home, managed_server):
    pm.set_route("p", temperature=0.4)
    write_record(home, managed_server, executable="/another/program")
    managed_server.requests.clear()
    result = pm.check("p")
    assert get_finding_codes(result) == []
    assert "is not running" in get_finding_text(result, "not-checked")
    assert managed_server.requests == []


def test_set_route_does_not_send_managed_key_to_other_server(pm, managed_server, start_server):
    other = start_server()
    pm.set_route("p", base_url=other.url)
    assert list_chat_requests(other)
    assert MANAGED_KEY not in str(other.requests)


def test_capture_and_apply_keep_llamacpp_route(pm, home, managed_server, tmp_path):
    pm.apply_preset("reasoning", "p")
    fleet = tmp_path / "fleet.toml"
    fleet.write_text(pm.capture("p").text.replace("profiles.p", "profiles.q"))
    pm.apply(fleet)
    assert pm.show("q").routes["main"].request == pm.show("p").routes["main"].request
    assert home.read_config("q")["model"] == CONFIG["model"]


def test_check_stops_port_scan_at_server_that_requires_api_key(pm, home, start_server):
    ports = [get_port(start_server(key="k")), get_port(start_server())]
    home.create_profile("p", CONFIG | {"local_runtime": {"detect_ports": ports}})
    assert get_finding_codes(pm.check("p")) == ["server-unreachable"]


def test_fix_moves_tuning_to_new_port_of_managed_server(pm, home, managed_server, start_server):
    pm.set_route("p", temperature=0.4)
    write_record(home, start_server(key=MANAGED_KEY))
    assert get_finding_codes(pm.check("p")) == ["tuning-lost"]
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert pm.show("p").routes["main"].request["temperature"] == 0.4


def test_preset_tunes_managed_server_that_was_never_started(pm, home):
    home.create_profile("p", CONFIG | {"local_runtime": {"enabled": True, "port": 1}})
    pm.apply_preset("reasoning", "p")
    assert home.read_config("p")["providers"]["profman"]["base_url"] == "http://127.0.0.1:1/v1"


def test_create_enables_local_runtime_for_llamacpp_provider(pm, home, managed_server):
    pm.create("q", model="other", provider="llamacpp", runtime="hermes")
    assert home.read_config("q")["local_runtime"] == {"enabled": True}


def test_standalone_profile_uses_managed_server(pm, managed_server):
    pm.create("q", model="other", preset="reasoning", runtime="standalone")
    assert pm.ask("q", "Hello").answer == "PONG"


def test_check_advises_unsetting_mismatched_context_length(pm, home, managed_server):
    pm.set_config("p", "model.base_url", managed_server.url)
    config = home.read_config("p")
    home.create_profile("large", config | {"model": config["model"] | {"context_length": 100000}})
    home.create_profile("small", config | {"model": config["model"] | {"context_length": 8192}})
    assert "config unset large model.context_length" in get_finding_text(
        pm.check("large"), "window-too-small"
    )
    assert get_finding_codes(pm.check("small", fix=True)) == []
    assert "context_length" not in home.read_file("small")
