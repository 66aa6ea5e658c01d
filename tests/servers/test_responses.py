"""Tests of `profman.servers.responses`."""

import pytest

from profman.simulator import build_error_response
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.server_checks import check_server
from tests.support import create_replay_handler, get_finding_codes


@pytest.mark.parametrize(
    ("recording", "code"),
    [
        ("ollama-error-effort-on-non-thinking", "effort-rejected"),
        ("ollama-error-effort-invalid", "effort-rejected"),
        ("ollama-error-tools-unsupported", "tools-refused"),
        ("ollama-error-embedding-only", "model-embedding"),
        ("ollama-error-unknown-model", "model-missing"),
        ("llamacpp-error-tools-without-jinja", "tools-refused"),
        ("llamacpp-error-context-overflow", "window-full"),
        ("llamacpp-router-error-unknown-model", "model-missing"),
    ],
)
def test_check_classifies_recorded_error_response(home, serve, recording, code):
    assert get_finding_codes(
        check_server(
            home,
            serve,
            FakeOpenAiServer(routes={"/v1/chat/completions": create_replay_handler(recording)}),
        )
    ) == [code]


def test_check_classifies_429_that_mentions_api_key_as_busy(pm, liam, ollama):
    ollama.routes["/v1/models"] = lambda _: build_error_response(
        429, "Rate limit reached for this api_key"
    )
    assert get_finding_codes(pm.check("liam")) == ["server-busy"]
