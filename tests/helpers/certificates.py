"""An HTTPS server with a private CA, and profiles that trust it."""

import ssl

import trustme

from tests.fake_servers import FakeOpenAiServer

TRUST_METHODS = ("entry", "variable", "unverified")


class PrivateCaServer(FakeOpenAiServer):
    """An HTTPS server with a private CA, whose certificate is written to `authority_file`."""

    def __init__(self, *, authority_file):
        super().__init__()
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.cert_pem.write_to_path(authority_file)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")


def create_tls_profile(home, name, server_url, trust_method, ca_file):
    """Create a profile that trusts `ca_file` if `trust_method` is in `TRUST_METHODS`."""
    entry = {"entry": {"ssl_ca_cert": str(ca_file)}, "unverified": {"ssl_verify": False}}.get(
        trust_method, {}
    )
    extra = {
        "providers": {"own": {"base_url": server_url, **entry}},
        "platform_toolsets": {"cli": []},
    }
    extra["agent"] = {"api_max_retries": 1, "auto_recovery_cycles": 0}
    env = f"SSL_CERT_FILE={ca_file}\n" if trust_method == "variable" else None
    home.create_local_profile(name, server_url, "m", env, extra=extra, context_length=131072)
