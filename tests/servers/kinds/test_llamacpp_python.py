"""Tests of `profman.servers.kinds.llamacpp_python`."""

import pytest

from profman.servers.kinds.llamacpp_python import LlamaCppPython
from profman.simulator import build_error_response
from tests.fake_servers import FakeOpenAiServer


def test_describe_unlisted_model_reports_name_of_served_model(connect_server):
    server = connect_server(LlamaCppPython, FakeOpenAiServer(listed={"owned_by": "me"}))
    assert server.detect_kind()
    [note] = server.describe_model("other").notes
    assert note.code == "model-name-ignored"
    assert "serves m for other" in note.message


@pytest.mark.parametrize(
    ("message", "expected"),
    [("This model's maximum context length is 2048 tokens.", 2048), ("Bad request", None)],
)
def test_measure_context_length_parses_error_message(connect_server, message, expected):
    routes = {"/v1/chat/completions": lambda _: build_error_response(400, message)}
    server = connect_server(LlamaCppPython, FakeOpenAiServer(routes=routes))
    assert server.measure_context_length(server.describe_model("m"), 64000, 30) == expected
