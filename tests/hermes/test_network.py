"""Tests of `profman.hermes.network`."""

import pytest

from tests.fake_servers import FakeOpenAiServer
from tests.helpers.certificates import TRUST_METHODS, PrivateCaServer, create_tls_profile
from tests.support import get_finding_codes


@pytest.fixture
def ca_file(tmp_path):
    return tmp_path / "authority.pem"


@pytest.fixture
def server_url(serve, ca_file):
    return serve(make=PrivateCaServer, authority_file=ca_file).url


@pytest.mark.parametrize("trust_method", TRUST_METHODS)
def test_check_accepts_trusted_private_ca(pm, home, server_url, ca_file, trust_method):
    create_tls_profile(home, "p", server_url, trust_method, ca_file)
    assert pm.check("p").verified


@pytest.mark.parametrize("trust_method", TRUST_METHODS)
def test_check_does_not_share_ca_trust_between_profiles(
    pm, home, server_url, ca_file, trust_method
):
    create_tls_profile(home, "a", server_url, trust_method, ca_file)
    create_tls_profile(home, "b", server_url, "none", ca_file)
    errors = [(f.profile, f.code) for f in pm.check("*").findings if f.level == "error"]
    assert errors == [("b", "certificate-untrusted")]


def test_check_reports_ca_file_without_certificate(pm, home, server_url, ca_file):
    ca_file.write_text("not a certificate")
    create_tls_profile(home, "p", server_url, "entry", ca_file)
    assert get_finding_codes(pm.check("p"), "error") == ["certificate-untrusted"]


def test_models_uses_ssl_cert_file_from_environment(pm, server_url, ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file))
    assert [model.name for model in pm.models(server_url).models] == ["m"]


@pytest.mark.parametrize("trust_method", TRUST_METHODS)
def test_set_delegate_copies_ca_trust_and_clear_reverts_it(
    pm, home, liam, server_url, ca_file, trust_method
):
    create_tls_profile(home, "p", server_url, trust_method, ca_file)
    before = home.read_config("liam")
    assert pm.set_delegate("liam", to="p").saved
    pm.clear_delegate("liam")
    assert home.read_config("liam") == before


def test_check_uses_proxy_from_profile_dotenv(pm, home, serve):
    proxy = serve(make=FakeOpenAiServer, listed={"context_length": 131072})
    proxy.routes |= {f"http://lab.lan{path}": route for path, route in proxy.routes.items()}
    home.create_local_profile(
        "p", "http://lab.lan/v1", "m", f"HTTPS_PROXY={proxy.url.removesuffix('/v1')}"
    )
    assert "answers" in pm.check("p").verified[0]
