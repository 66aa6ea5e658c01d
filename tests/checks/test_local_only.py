"""Tests of `profman.checks.local_only`."""

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.endpoint_sections import MODEL_SECTIONS, PUBLIC_URL, create_profile_with_section
from tests.helpers.secondary_slots import get_error_code, start_main_server
from tests.helpers.teams import install_plugin
from tests.support import assert_rejected, get_finding_codes


@pytest.fixture
def servers(serve):
    return [serve(SimulatedModel("m", num_ctx=65536)) for _ in range(2)]


@pytest.fixture
def main_server(home, serve):
    return start_main_server(home, serve)


def test_local_only_pins_only_vision_task(pm, home, liam):
    pm.set_route("liam", local_only=True)
    assert home.read_config("liam")["auxiliary"] == {"vision": {"provider": "main"}}


@pytest.mark.parametrize("section", MODEL_SECTIONS)
@pytest.mark.parametrize(
    "values",
    [
        {"provider": "openrouter", "model": "vendor/big"},
        {"provider": "custom", "model": "m", "base_url": PUBLIC_URL},
        {"model": "m", "base_url": PUBLIC_URL},
        {"provider": "deepseek"},
        {"model": "gpt-oss:120b-cloud"},
    ],
    ids=["hosted", "public", "no provider", "no model", "cloud"],
)
def test_local_only_rejects_hosted_endpoint(offline, home, servers, section, values):
    create_profile_with_section(home, servers[0].url, section, values)
    with assert_rejected("not-local", home):
        offline.set_route("p", local_only=True)


def test_local_only_rejects_public_main_url_without_key(offline, home):
    home.create_local_profile("p", PUBLIC_URL, "m")
    with assert_rejected("not-local", home):
        offline.set_route("p", local_only=True)


@pytest.mark.parametrize(
    ("section", "values", "expected"),
    [
        ("mcp_servers.docs", {"url": PUBLIC_URL}, []),
        ("tts", {"provider": "piper"}, []),
        ("tts", {"provider": "edge"}, []),
        ("oracle", {"model": "m", "base_url": "http://gpu.lan:8000/v1"}, []),
        ("memory", {"provider": "honcho"}, ["not-local"]),
        ("providers.spare", {"base_url": PUBLIC_URL}, ["not-local"]),
    ],
)
def test_local_only_allows_endpoint_that_is_not_hosted_model(
    offline, home, servers, section, values, expected
):
    create_profile_with_section(home, servers[0].url, section, values)
    assert get_finding_codes(offline.set_route("p", local_only=True)) == expected


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("fallback_providers", [{"provider": "openrouter", "model": "x/y"}]),
        ("delegation.model", "big:cloud"),
        ("auxiliary.vision.provider", "openrouter"),
        ("auxiliary.vision.provider", "auto"),
        ("auxiliary.compression.fallback_chain", [{"provider": "deepseek", "model": "x"}]),
    ],
)
def test_set_config_rejects_hosted_slot_while_local_only(offline, main_server, key, value):
    pm = offline
    pm.set_route("p", local_only=True)
    assert get_error_code(pm.set_config, "p", key, value) == "not-local"
    pm.set_route("p", local_only=False)
    assert pm.set_config("p", key, value).saved


@pytest.mark.usefixtures("old_hermes")
def test_local_only_persists_after_preset_aux_clear_and_clone(pm, main_server):
    pm.apply_preset("reasoning", "p", local_only=True)
    pm.apply_preset("reasoning", "p")
    pm.set_aux("p", "compression", model="small")
    pm.clear_aux("p")
    assert pm.load("p").config["auxiliary"]["compression"] == {"provider": "main"}
    assert "not-local" not in get_finding_codes(pm.check("p"))
    assert pm.create("q", clone_from="p").saved and pm.load("q").state.local_only


def test_local_only_rejects_delegation_to_hosted_profile(offline, home):
    url = "http://127.0.0.1:1/v1"
    home.create_local_profile("coder", url, "m")
    backends = {"profile_routes": {"profiles": [{"name": "coder"}]}}
    extra = {
        "delegation": {"backend": "profile_routes", "backends": backends},
        "plugins": {"enabled": ["advanced-delegation"]},
    }
    for name in "pq":
        home.create_local_profile(name, url, "m", extra=extra)
        install_plugin(home, name)
    assert offline.set_route("p", local_only=True).saved

    home.create_local_profile("coder", "https://llm.example.org/v1", "m")
    assert get_finding_codes(offline.check("p"), "error") == ["not-local"]
    with assert_rejected("not-local", home):
        offline.set_route("q", local_only=True)
