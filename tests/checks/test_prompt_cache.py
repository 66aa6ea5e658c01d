"""Tests of `profman.checks.prompt_cache`."""

import pytest

from profman.checks.prompt_cache import check_title_requests
from tests.support import get_finding_text


@pytest.mark.parametrize("version", ["0.19.0", "1.0.7"])
def test_fix_stops_title_requests(cli, pm, liam, on_hermes, version):
    on_hermes(version)
    (finding,) = check_title_requests(pm.load("liam"))
    assert cli(*finding.fix.split()[1:]).code == 0
    assert list(check_title_requests(pm.load("liam"))) == []


def test_keep_alive_stops_title_requests_on_server_that_caches_one_prompt(pm, liam):
    assert "chat titles" in get_finding_text(pm.set_route("liam", keep_alive="2h"), "cache-lost")
    assert list(check_title_requests(pm.load("liam"))) == []


def test_keep_alive_preserves_explicit_title_switch(pm, liam):
    key = "auxiliary.title_generation.model_upgrade_enabled"
    pm.set_config("liam", key, True)
    pm.set_route("liam", keep_alive="2h")
    assert pm.get_config("liam", key).value is True
