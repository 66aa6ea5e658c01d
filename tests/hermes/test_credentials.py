"""Tests of `profman.hermes.credentials`."""

import pytest

from tests.helpers.api_keys import URL_A, URL_B, get_main_route
from tests.support import assert_rejected

OTHER_SERVER = {"provider": "custom", "model": "c", "base_url": URL_B, "api_key": "own-key"}


def test_url_change_does_not_send_secret_header_to_other_host(offline, home):
    home.create_local_profile(
        "p", URL_A, "m", env="T=team-secret", default_headers={"X-Team": "${T}"}
    )
    with assert_rejected("key-leak", home):
        offline.set_config("p", "model.base_url", URL_B)
    offline.set_route("p", base_url=URL_B)
    assert get_main_route(offline).headers == {}


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pm: pm.set_delegate("p", model="c", base_url=URL_B), id="delegate"),
        pytest.param(
            lambda pm: pm.set_config("p", "fallback_providers", [OTHER_SERVER]), id="fallback"
        ),
        pytest.param(
            lambda pm: pm.set_config("p", "auxiliary.vision", OTHER_SERVER), id="auxiliary task"
        ),
    ],
)
def test_new_slot_on_other_host_is_rejected_if_it_inherits_secret_header(offline, home, change):
    home.create_local_profile(
        "p", URL_A, "m", env="K=header-secret\n", default_headers={"X-Api-Key": "${K}"}
    )
    with assert_rejected("key-leak", home):
        change(offline)


def test_set_delegate_allows_non_secret_headers_on_other_host(offline, home):
    home.create_local_profile(
        "p", URL_A, "m", default_headers={"User-Agent": "lab-agent/1.0", "X-Team": "blue"}
    )
    assert offline.set_delegate("p", model="c", base_url=URL_B).saved


def test_set_config_rejects_host_change_of_url_with_password(offline, home):
    home.create_local_profile("p", "http://me:url-password@${HOST}/v1", "m", env="HOST=one.lan\n")
    with assert_rejected("key-leak", home):
        offline.set_config("p", "HOST", "two.lan")
