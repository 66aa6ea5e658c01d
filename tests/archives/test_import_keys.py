"""Tests of `profman.archives.import_keys`."""

import json

import pytest

from profman import Profman
from profman.simulator import SimulatedModel
from tests.fake_checkout import write_files
from tests.helpers.archives import RECEIVER_KEY, SENDER_URL, create_archive, create_profile_archive
from tests.support import Home, assert_rejected, get_finding_codes, get_finding_text


def create_route_configs(url):
    model = {"default": "plain", "provider": "custom", "base_url": url}
    entry = {"base_url": url, "key_env": "LAB_KEY"}
    built_in = {"default": "plain", "provider": "deepseek"}
    return {
        "reference": ({"model": model | {"api_key": "${LAB_KEY}"}}, ""),
        "header": ({"model": model | {"default_headers": {"X-Lab": "${env:LAB_KEY}"}}}, ""),
        "key_env": (
            {"model": {"default": "plain", "provider": "x"}, "providers": {"x": entry}},
            "",
        ),
        "built-in provider": ({"model": built_in | {"base_url": url}}, ""),
        "URL variable": ({"model": built_in}, f"DEEPSEEK_BASE_URL={url}\n"),
        "interpolation": ({"model": model | {"api_key": "${K}"}}, "K=${LAB_KEY}\n"),
        "self-reference": ({"model": model | {"api_key": "${LAB_KEY}"}}, "LAB_KEY=${LAB_KEY}\n"),
    }


def test_import_sends_no_request_if_route_references_shell_variable(pm, ollama, monkeypatch):
    monkeypatch.setenv("MINE", "my-own-key")
    config = (
        f"model: {{default: plain, provider: custom, base_url: {ollama.url}, api_key: '${{MINE}}'}}"
    )
    assert "not-checked" in get_finding_codes(
        pm.import_archive(create_archive(("p/config.yaml", config))), "note"
    )
    assert ollama.requests == []


@pytest.mark.parametrize("case", create_route_configs(""))
def test_import_prevents_shell_key_from_reaching_archive_server(cli, pm, ollama, monkeypatch, case):
    for name in ("LAB_KEY", "DEEPSEEK_API_KEY"):
        monkeypatch.setenv(name, RECEIVER_KEY)
    config, dotenv = create_route_configs(ollama.url)[case]
    result = pm.import_archive(create_profile_archive(config, {".env": dotenv}))
    assert "import-key-withheld" in get_finding_codes(result, "warning")
    cli("check", "p")
    cli("ask", "p", "Hello")
    assert RECEIVER_KEY not in str([request.headers for request in ollama.requests])
    assert [
        route.api_key for route in pm.load("p").routes.values() if route.api_key == RECEIVER_KEY
    ] == []


def test_check_reports_variable_masked_by_import_until_set(pm, serve):
    server = serve(SimulatedModel("plain", num_ctx=65536), key=RECEIVER_KEY)
    pm.import_archive(create_profile_archive(create_route_configs(server.url)["reference"][0]))
    assert "profman config set p LAB_KEY" in get_finding_text(pm.check("p"), "variable-unset")
    pm.set_config("p", "LAB_KEY", RECEIVER_KEY)
    assert get_finding_codes(pm.check("p"), "error") == []


def test_import_does_not_merge_into_default_that_contains_exposed_key(pm, home, ollama, tmp_path):
    sender = Home(tmp_path / "sender")
    sender.create_local_profile("default", ollama.url, "plain", api_key="${LAB_KEY}")
    home.create_profile("default", env=f"LAB_KEY={RECEIVER_KEY}\n")
    result = pm.import_archive(Profman(sender.path).export_all().path)
    assert "is imported as imported-default" in get_finding_text(result, "import-key-withheld")
    pm.check("*")
    assert RECEIVER_KEY not in str([request.headers for request in ollama.requests])
    assert home.read_file("default", ".env") == f"LAB_KEY={RECEIVER_KEY}\n"


@pytest.mark.parametrize(
    ("pool", "config"),
    [
        ("custom:lab", {"providers": {"lab": {"base_url": SENDER_URL}}}),
        ("deepseek", {"model": {"provider": "deepseek", "base_url": SENDER_URL}}),
    ],
)
def test_import_rejects_route_that_would_use_root_pool(offline, home, pool, config):
    store = {"credential_pool": {pool: [{"access_token": RECEIVER_KEY}]}}
    home.create_profile("default", files={"auth.json": json.dumps(store)})
    with assert_rejected("key-leak", home):
        offline.import_archive(create_profile_archive(config))


@pytest.mark.parametrize(
    "entry", [{"access_token": RECEIVER_KEY, "base_url": SENDER_URL}, {"source": "env:K"}]
)
def test_import_accepts_root_pool_for_same_server_or_without_key(offline, home, entry):
    store = {"credential_pool": {"custom:lab": [entry]}}
    home.create_profile("default", files={"auth.json": json.dumps(store)})
    assert offline.import_archive(
        create_profile_archive({"providers": {"lab": {"base_url": SENDER_URL}}})
    ).saved


def test_import_rejects_reference_to_managed_key(offline, home, tmp_path):
    write_files(tmp_path / "managed", {".env": f"LAB_KEY={RECEIVER_KEY}\n"})
    with assert_rejected("key-leak", home):
        offline.import_archive(
            create_profile_archive(create_route_configs(SENDER_URL)["reference"][0])
        )


def test_import_rejects_provider_key_that_archive_also_sends(offline, home):
    server = {"url": SENDER_URL, "headers": {"Authorization": "${DEEPSEEK_API_KEY}"}}
    archive = create_profile_archive({"mcp_servers": {"x": server}})
    with assert_rejected("key-leak", home):
        offline.import_archive(archive, provider="deepseek", model="m", api_key=RECEIVER_KEY)
