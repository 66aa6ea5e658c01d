"""Tests of `profman.planning.api_keys`."""

import os

import pytest

from tests.helpers.api_keys import URL_A, URL_B, get_main_route
from tests.support import assert_rejected, posix_only


def test_set_route_requires_explicit_key_for_provider_on_other_host(offline, home):
    home.create_profile(
        "p", "model: {default: m, provider: deepseek}", "DEEPSEEK_API_KEY=vendor-key\n"
    )
    with assert_rejected("key-leak", home):
        offline.set_route("p", provider="deepseek", base_url=URL_A)
    offline.set_route("p", provider="deepseek", base_url=URL_A, api_key="proxy-key")
    assert (get_main_route(offline).base_url, get_main_route(offline).api_key) == (
        URL_A,
        "proxy-key",
    )
    offline.set_route("p", provider="deepseek")
    assert offline.load("p").dotenv == {"DEEPSEEK_API_KEY": "vendor-key"}


def test_set_route_renames_provider_variable_that_contains_proxy_key(offline, home):
    config = {"model": {"default": "m", "provider": "deepseek", "base_url": URL_A}}
    home.create_profile("p", config, "DEEPSEEK_API_KEY=proxy-key\n")
    offline.set_route("p", provider="deepseek")
    assert offline.load("p").dotenv == {"EARLIER_DEEPSEEK_API_KEY": "proxy-key"}


def test_set_route_keeps_proxy_key_separate_from_provider_variable(offline, home, monkeypatch):
    home.create_profile(
        "p", "model: {default: m, provider: openai-api}", "OPENAI_API_KEY=real-key\n"
    )
    monkeypatch.setenv("K", "proxy-key")
    offline.set_route("p", provider="openai-api", base_url=URL_A, api_key_env="K")
    offline.set_route("p", base_url=URL_A, model="other")
    assert get_main_route(offline).api_key == "proxy-key"
    offline.set_route("p", provider="openai-api")
    assert get_main_route(offline).api_key == "real-key"


@posix_only
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_profiles_with_shared_dotenv_keep_separate_keys(offline, home, link, order):
    home.create_local_profile("a", URL_A, "m", env="")
    link(home.get_directory("a") / ".env", home.create_local_profile("b", URL_B, "m") / ".env")
    for name in order:
        offline.set_config(name, "model.api_key", f"key-of-{name}")
    assert [get_main_route(offline, name).api_key for name in "ab"] == ["key-of-a", "key-of-b"]


@posix_only
def test_set_route_rejects_replacing_provider_key_in_shared_dotenv(offline, home):
    home.create_profile(
        "a", "model: {default: m, provider: deepseek}", "DEEPSEEK_API_KEY=key-of-a\n"
    )
    (home.create_local_profile("b", URL_B, "m") / ".env").symlink_to(
        home.get_directory("a") / ".env"
    )
    with assert_rejected("file-shared", home):
        offline.set_route("b", provider="deepseek", api_key="key-of-b")


def test_key_rotation_replaces_previous_key_and_keeps_unrelated_variable(
    offline, home, monkeypatch
):
    home.create_local_profile("p", URL_A, "m", env="OTHER=for-a-skill\n")
    for variable, key in (("K", "first-key"), ("K", "second-key"), ("OTHER", "third-key")):
        monkeypatch.setenv(variable, key)
        offline.set_route("p", api_key_env=variable)
        assert get_main_route(offline).api_key == key
    assert offline.load("p").dotenv == {
        "OTHER": "for-a-skill",
        "K": "second-key",
        "OTHER_2": "third-key",
    }


def test_stored_key_is_removed_with_its_route(offline, home):
    home.create_local_profile("p", URL_A, "m")
    offline.set_route("p", api_key="main-key")
    offline.set_delegate("p", model="c", base_url=URL_B, api_key="child-key")
    offline.clear_delegate("p")
    assert list(offline.load("p").dotenv.values()) == ["main-key"]
    offline.set_route("p", base_url=URL_B)
    assert offline.load("p").dotenv == {}
