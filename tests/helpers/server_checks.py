"""Create a profile on a mock server, and assert on the findings of `check`."""

from profman import Profman
from tests.mock_ollama import MockOllama
from tests.support import get_finding_codes, get_finding_text


def start_ollama(home, serve, *models, **options):
    """Serve `models` on a `MockOllama`, create profile `p` on the first, and return the server."""
    server = serve(*models, make=MockOllama, **options)
    home.create_local_profile("p", server.url, models[0].name)
    return server


def check_server(home, serve, server, model="m", **model_keys):
    """Start `server`, create profile `p` on its `model`, and return the report of `check`."""
    serve(make=lambda: server)
    home.create_local_profile("p", server.url, model, **({"context_length": 65536} | model_keys))
    return Profman(home.path).check("p")


def assert_first_findings(report, expected_codes, advice):
    """Assert that `report` starts with `expected_codes`, and that their text contains `advice`.

    If `expected_codes` is empty, `report` must have no error or warning.
    """
    assert get_finding_codes(report)[: len(expected_codes) or None] == expected_codes
    assert advice in " ".join(get_finding_text(report, code) for code in expected_codes)
