"""Tests of `profman.pipeline.key_scopes`."""

from pathlib import Path

import pytest

from profman.simulator import SimulatedModel
from tests.helpers.api_keys import create_profiles_with_distinct_keys, get_main_route
from tests.helpers.endpoint_sections import LAB_KEY
from tests.support import assert_rejected


@pytest.fixture
def servers(serve):
    return [serve(SimulatedModel("m", num_ctx=65536)) for _ in range(2)]


@pytest.fixture
def profiles_with_distinct_keys(pm, serve, monkeypatch):
    create_profiles_with_distinct_keys(pm, serve, monkeypatch)


@pytest.mark.parametrize(
    "second_version",
    [
        'fallbacks = [{{model = "m", base_url = "{1}", api_key_env = "LAB_KEY"}}]',
        'delegate = {{model = "m", base_url = "{1}", api_key_env = "LAB_KEY"}}',
        'aux = [{{model = "m", base_url = "{1}", api_key_env = "LAB_KEY"}}]',
        'config.model_aliases.a = {{model = "m", base_url = "{1}", api_key = "${{LAB_KEY}}"}}',
    ],
)
def test_apply_rejects_stored_variable_on_other_host(pm, home, serve, monkeypatch, second_version):
    servers = [serve(SimulatedModel("m", num_ctx=65536)) for _ in range(3)]
    urls = [server.url for server in servers]
    header = f'[profiles.p]\nruntime = "hermes"\nmodel = "m"\nbase_url = "{urls[2]}"\n'
    fleet = Path("fleet.toml")
    fleet.write_text(
        header + f'fallbacks = [{{model = "m", base_url = "{urls[0]}", api_key_env = "LAB_KEY"}}]'
    )
    monkeypatch.setenv("LAB_KEY", LAB_KEY)
    pm.apply(fleet)
    monkeypatch.delenv("LAB_KEY")
    assert not pm.apply(fleet).changes

    fleet.write_text(header + second_version.format(*urls))
    with assert_rejected("key-leak", home):
        pm.apply(fleet)
    assert LAB_KEY not in str(servers[1].requests)


def test_set_delegate_rejects_variable_stored_for_profile_with_shared_dotenv(pm, home, servers):
    owner = home.create_local_profile(
        "a", servers[0].url, "m", env=f"LAB_KEY={LAB_KEY}\n", api_key="${LAB_KEY}"
    )
    (home.create_local_profile("b", servers[0].url, "m") / ".env").hardlink_to(owner / ".env")
    with assert_rejected("key-leak", home):
        pm.set_delegate("b", model="m", base_url=servers[1].url, api_key_env="LAB_KEY")
    assert LAB_KEY not in str(servers[1].requests)


def test_apply_rejects_stored_key_for_changed_main_url(
    pm, home, profiles_with_distinct_keys, monkeypatch
):
    monkeypatch.delenv("LAB_KEY")
    url = get_main_route(pm, "b").base_url
    Path("f.toml").write_text(f'[profiles.a]\nbase_url = "{url}"\napi_key_env = "LAB_KEY"')
    with assert_rejected("key-leak", home):
        pm.apply("f.toml", check=True)
