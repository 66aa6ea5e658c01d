"""Tests of `profman.checks.routes`."""

import json

import pytest
from pytest import param

from tests.helpers.local_configs import LAN_URL, OTHER_URL, create_and_check_profile
from tests.support import get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    ("no_proxy_line", "expected"),
    [
        param("", ["proxy-in-the-way"], id="nothing is exempt"),
        param("NO_PROXY=127.0.0.0/8,localhost", ["proxy-in-the-way"], id="CIDR range"),
        param("NO_PROXY=a.example, 127.0.0.1", [], id="the host"),
        param("no_proxy=*", [], id="wildcard"),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_proxy_for_loopback_url_unless_exempt(offline, home, no_proxy_line, expected):
    assert (
        get_finding_codes(
            create_and_check_profile(
                offline, home, env=f"http_proxy={OTHER_URL}\n{no_proxy_line}\n"
            )
        )
        == expected
    )


def test_check_reports_missing_api_key_once_for_several_slots(offline, home):
    task = {"provider": "openrouter", "model": "m"}
    tasks = dict.fromkeys(("vision", "compression", "approval"), task)
    assert get_finding_codes(
        create_and_check_profile(offline, home, {"auxiliary": json.loads(json.dumps(tasks))})
    ) == ["key-missing"]


def test_set_config_warns_of_auxiliary_base_url_without_model(offline, liam):
    result = offline.set_config("liam", "auxiliary.compression.base_url", LAN_URL)
    assert f"compression --model plain --base-url {LAN_URL}" in get_finding_text(
        result, "key-inert"
    )
