"""Tests of `profman.hermes.endpoint_walk`."""

import pytest
import yaml

from profman.formats import keypath
from profman.hermes.endpoint_walk import walk_endpoints
from profman.simulator import SimulatedModel
from tests.helpers.endpoint_sections import (
    LAB_KEY,
    MODEL_SECTIONS,
    PUBLIC_URL,
    create_profile_with_section,
)
from tests.support import assert_rejected

SECTIONS_WITH_KEY = {
    "providers.spare": {"base_url": "URL", "key_env": "LAB_KEY"},
    "mcp_servers.docs": {"url": "URL", "headers": {"Authorization": "Bearer ${LAB_KEY}"}},
    "mcp_servers.auth": {"command": "x", "env": {"LAB_URL": "URL", "LAB_TOKEN": "${LAB_KEY}"}},
    "mcp_servers.remote": {"command": "x", "args": ["URL", "--header", "X-Key: ${LAB_KEY}"]},
    "tts.openai": {"base_url": "URL", "api_key": LAB_KEY},
    "oracle": {"serverUrl": "URL", "auth": {"accessToken": "${LAB_KEY}"}},
    "seer": {"summary_endpoint": "URL", "summary_api_key_env": "LAB_KEY"},
    **{
        section: {"provider": "custom", "model": "m", "base_url": "URL", "api_key": "${LAB_KEY}"}
        for section in MODEL_SECTIONS
    },
}


@pytest.fixture
def servers(serve):
    return [serve(SimulatedModel("m", num_ctx=65536)) for _ in range(2)]


def create_profile_with_key(home, url, section):
    """Create `p` with a keyed endpoint at `section`, and return the dotted key of its URL."""
    template = SECTIONS_WITH_KEY[section]
    values = yaml.safe_load(yaml.safe_dump(template).replace(" URL", f" {url}"))
    create_profile_with_section(home, url, section, values)
    leaves = keypath.list_leaves(template, keypath.parse_key_path(section))
    return next(keypath.format_key_path(path) for path, value in leaves if value == "URL")


@pytest.mark.parametrize("section", SECTIONS_WITH_KEY)
def test_set_config_rejects_moving_stored_key_to_other_host(pm, home, servers, section):
    url_key = create_profile_with_key(home, servers[0].url, section)
    with assert_rejected("key-leak", home):
        pm.set_config("p", url_key, servers[1].url)
    assert LAB_KEY not in str(servers[1].requests)


@pytest.mark.parametrize("section", ["delegation.fallback_providers[0]", "oracle"])
def test_set_config_rejects_other_host_after_url_was_unset(pm, home, servers, section):
    url_key = create_profile_with_key(home, servers[0].url, section)
    pm.unset_config("p", url_key)
    with assert_rejected("key-leak", home):
        pm.set_config("p", url_key, servers[1].url)


def test_set_config_accepts_key_variable_on_other_host_only_if_exported(
    pm, home, servers, monkeypatch
):
    create_profile_with_key(home, servers[0].url, "mcp_servers.docs")
    moved = {"url": servers[1].url, "headers": {"Authorization": "Bearer ${LAB_KEY}"}}
    with assert_rejected("key-leak", home):
        pm.set_config("p", "mcp_servers.docs", moved)
    monkeypatch.setenv("LAB_KEY", LAB_KEY)
    assert pm.set_config("p", "mcp_servers.docs", moved).saved


def test_set_config_allows_unrelated_url_in_section_with_key(pm, home, servers):
    values = {"relay_url": servers[0].url, "relay_secret": LAB_KEY}
    create_profile_with_section(home, servers[0].url, "oracle", values)
    assert pm.set_config("p", "oracle.metrics_url", servers[1].url).saved
    assert pm.set_config("p", "oracle.public_url", PUBLIC_URL).saved


@pytest.mark.parametrize("section", MODEL_SECTIONS)
def test_models_lists_and_replaces_model_of_any_section(pm, home, servers, serve, section):
    server = serve(*(SimulatedModel(name, num_ctx=65536) for name in ("old", "new")))
    values = {"provider": "custom", "model": "old", "base_url": server.url}
    create_profile_with_section(home, servers[0].url, section, values)
    assert {row.name: row.used_by for row in pm.models(server.url).models} == {
        "old": ["p"],
        "new": [],
    }
    pm.replace_model("old", "new")
    assert keypath.get_value(home.read_config("p"), keypath.parse_key_path(section)) == values | {
        "model": "new"
    }


def test_walk_endpoints_reads_current_variables_for_identical_config(create_settings):
    config = {"plugin": {"base_url": "${URL}", "api_key_env": "PLUGIN_KEY"}}
    for name in ("first", "second"):
        dotenv = {"URL": f"https://{name}.example", "PLUGIN_KEY": f"{name}-key"}
        section = next(walk_endpoints(create_settings(config, dotenv)))
        assert section.url.text == dotenv["URL"]
        assert [field.value.text for field in section.credentials] == [dotenv["PLUGIN_KEY"]]
