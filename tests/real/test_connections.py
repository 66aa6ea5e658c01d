"""Real Hermes reaches a server with the key, certificates and proxy that profman expects."""

import shlex

import pytest

from tests.fake_servers import FakeOpenAiServer
from tests.helpers.certificates import TRUST_METHODS, PrivateCaServer, create_tls_profile
from tests.real.findings import get_speed_independent_codes
from tests.real.scripts import CLOUD_KEY
from tests.support import create_unreachable_url


def test_set_route_does_not_send_previous_key_to_new_server(pm, home, hermes, serve):
    old, new = serve(make=FakeOpenAiServer, key=CLOUD_KEY), serve(make=FakeOpenAiServer)
    home.create_profile("p", {"platform_toolsets": {"cli": []}})
    pm.apply_preset("reasoning", "p", model="m", base_url=old.url, api_key=CLOUD_KEY)
    assert hermes("-p", "p", "chat", "-q", "hi", "-Q").returncode == 0
    pm.set_route("p", base_url=new.url)
    assert hermes("-p", "p", "chat", "-q", "hi", "-Q").returncode == 0
    assert CLOUD_KEY not in str(new.requests)


def test_fix_removes_byte_order_mark_that_hides_first_variable(pm, home, hermes, serve):
    server = serve(make=FakeOpenAiServer, key=CLOUD_KEY)
    extra = {"platform_toolsets": {"cli": []}}
    home.create_local_profile(
        "p",
        server.url,
        "m",
        f"\ufeffK={CLOUD_KEY}\n",
        api_key="${K}",
        context_length=131072,
        extra=extra,
    )
    assert "PONG" not in hermes("-p", "p", "chat", "-q", "hi", "-Q").stdout
    assert "env-bom" in get_speed_independent_codes(pm.check("p"))
    pm.check("p", fix=True)
    assert "PONG" in hermes("-p", "p", "chat", "-q", "hi", "-Q").stdout


@pytest.mark.parametrize("trust_method", [*TRUST_METHODS, "none"])
def test_check_trusts_same_certificates_as_hermes(pm, home, hermes, serve, tmp_path, trust_method):
    pem = tmp_path / "authority.pem"
    create_tls_profile(
        home, "p", serve(make=PrivateCaServer, authority_file=pem).url, trust_method, pem
    )
    answered = "PONG" in hermes("-p", "p", "chat", "-q", "hi", "-Q").stdout
    assert answered == (
        trust_method in TRUST_METHODS and (trust_method != "variable" or hermes.is_legacy)
    )
    assert (get_speed_independent_codes(pm.check("p"), "error") == []) == answered


def test_hermes_connects_to_local_server_after_proxy_fix(cli, pm, home, hermes, serve):
    server, env = (
        serve(make=FakeOpenAiServer),
        f"http_proxy={create_unreachable_url()[:-3]}\nNO_PROXY=127.0.0.0/8\n",
    )
    extra = {"platform_toolsets": {"cli": []}, "agent": {"api_max_retries": 1}}
    home.create_local_profile("p", server.url, "m", env, context_length=131072, extra=extra)
    assert "PONG" not in hermes("-p", "p", "chat", "-q", "hi", "-Q").stdout
    (fix,) = (
        finding.fix for finding in pm.check("p").findings if finding.code == "proxy-in-the-way"
    )
    assert cli(*shlex.split(fix)[1:]).code == 0
    assert "PONG" in hermes("-p", "p", "chat", "-q", "hi", "-Q").stdout
