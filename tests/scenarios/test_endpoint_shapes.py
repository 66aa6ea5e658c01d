"""The key guard fails closed on unusual endpoint shapes, and its advice completes a move."""

import io
import json

import pytest
import yaml

from profman import Profman
from profman.formats import keypath
from profman.simulator import SimulatedModel
from tests.support import assert_rejected, get_finding_codes

KEY = "lab-key-4f9a1c77d2"
LOCAL_URL = "http://127.0.0.1:1/v1"
SHAPES = [
    "mcp_servers: {x: {command: s, env: {GITLAB_API_URL: URL, GITLAB_PERSONAL_ACCESS_TOKEN: KEY}}}",
    "mcp_servers: {x: {command: s, args: [--url=URL], env: {API_KEY: KEY}}}",
    "mcp_servers: {x: {url: URL, headers: {Authorization: Bearer KEY}}}",
    "oracle: {embedding_url: URL, openai_api_key: KEY}",
    "oracle: {proxy_url: URL, api_key: KEY}",
    "oracle: {title_base_url: URL, title_api_key: KEY}",
    "oracle: {host: a.example.com, api_key: KEY}",
    "oracle: {api_key: KEY, endpoints: [{url: URL}]}",
    "oracle: {url: URL, options: {api_key: KEY}}",
    "oracle: {url: URL, key_env: ACME_API_KEY}",
    "platforms: {telegram: {token: KEY, extra: {base_url: URL}}}",
    "tts: {acme: {base_url: URL}}",
]


def make_profile(home, shape):
    """Create `p` with `shape`, and return the key and the value that move it to another host."""
    text = shape.replace("URL]", "https://a.example.com]").replace(
        ": URL", ": https://a.example.com"
    )
    config = yaml.safe_load(text.replace(" KEY", f" {KEY}"))
    home.create_local_profile("p", LOCAL_URL, "m", env=f"ACME_API_KEY={KEY}\n", extra=config)
    path, value = next(leaf for leaf in keypath.list_leaves(config) if "a.example" in leaf[1])
    return keypath.format_key_path(path), value.replace("a.example", "b.example")


@pytest.mark.parametrize("shape", SHAPES)
def test_set_config_rejects_new_host_for_stored_key(offline, home, shape):
    key, value = make_profile(home, shape)
    with assert_rejected("key-leak", home):
        offline.set_config("p", key, value)


@pytest.mark.parametrize("typed_key", [KEY, "new-key-81c3e0b6f4"])
@pytest.mark.parametrize("shape", SHAPES)
def test_config_set_with_ask_key_binds_entered_key_to_new_host(
    cli, offline, home, monkeypatch, shape, typed_key
):
    key, value = make_profile(home, shape)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed_key))
    outcome = cli("config", "set", "p", "--offline", "--ask-key", "--", key, value)
    assert outcome.code == 0, outcome.text
    (moved,) = (r for r in offline.load("p").endpoints.values() if "b.example" in r.base_url)
    assert [(c.value, c.is_misdirected) for c in moved.credentials] == [(typed_key, False)]


def test_set_config_rejects_new_host_in_url_variable(offline, home):
    dotenv = f"ACME_API_URL=https://a.example.com\nACME_API_KEY={KEY}\n"
    home.create_local_profile("p", LOCAL_URL, "m", env=dotenv)
    with assert_rejected("key-leak", home):
        offline.set_config("p", "ACME_API_URL", "https://b.example.com")


@pytest.mark.parametrize(
    "shape",
    [
        "mcp_servers: {x: {url: URL, headers: {X-Client: hermes-agent}}}",
        "mcp_servers: {x: {command: s, env: {WIKI_URL: URL, OPENAI_API_KEY: KEY}}}",
    ],
)
def test_set_config_allows_new_host_that_receives_no_key(offline, home, shape):
    assert offline.set_config("p", *make_profile(home, shape)).saved


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model.aliases.fast", "openrouter/anthropic/claude"),
        ("oracle", {"proxy_url": "https://a.example.com/v1", "model": "x"}),
        ("oracle", {"host": "api.example.com", "model": "x"}),
    ],
)
def test_local_only_rejects_hosted_endpoint_in_nonstandard_config_key(offline, home, key, value):
    home.create_local_profile("p", LOCAL_URL, "m")
    offline.set_route("p", local_only=True)
    with assert_rejected("not-local", home):
        offline.set_config("p", key, value)


@pytest.mark.parametrize(("provider", "expected"), [("openrouter", ["not-local"]), (None, [])])
def test_check_reports_hosted_cron_job_of_local_only_profile(offline, home, provider, expected):
    jobs = json.dumps({"jobs": [{"id": "1", "provider": provider, "model": "m"}]})
    home.create_local_profile("p", LOCAL_URL, "m", files={"cron/jobs.json": jobs})
    offline.set_route("p", local_only=True)
    assert get_finding_codes(offline.check("p")) == expected


def test_replace_model_changes_short_alias_and_names_cron_job(pm, home, serve):
    server = serve(*(SimulatedModel(name, num_ctx=65536) for name in ("old", "new")))
    jobs = json.dumps([{"name": "digest", "model": "old"}])
    home.create_local_profile(
        "p", server.url, "old", files={"cron/jobs.json": jobs}, aliases={"a": "custom/old"}
    )
    assert get_finding_codes(pm.replace_model("old", "new")) == ["route-leftover"]
    assert home.read_config("p")["model"]["aliases"] == {"a": "custom/new"}


def test_api_rejects_empty_home_and_clone_from(pm, home, liam):
    with assert_rejected("usage", home):
        Profman("").use("liam")
    with assert_rejected("usage", home):
        pm.create("z", clone_from="")
