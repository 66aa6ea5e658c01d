"""Tests of `profman.simulator`."""

import pytest

from profman.simulator import Request, SimulatedModel


def send_request(server, path, headers=None, **body):
    return server.handle_request(Request("POST", path, headers or {}, body))


def test_request_without_api_key_is_rejected_and_recorded(serve):
    server = serve(key="key")
    assert send_request(server, "/v1/models").status == 401
    assert send_request(server, "/v1/models", {"authorization": "Bearer key"}).status == 200
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"model": "M:latest"}, 200),
        ({"model": "absent"}, 404),
        ({"model": "m", "tools": [{}]}, 400),
        ({"model": "m", "reasoning_effort": "high"}, 400),
    ],
)
def test_chat_status_depends_on_model_name_and_capabilities(serve, body, status):
    server = serve(SimulatedModel("m", capabilities=("completion",)))
    assert send_request(server, "/v1/chat/completions", **body).status == status


def test_chat_truncates_prompt_and_reply(serve):
    messages = [{"role": "user", "content": "word " * 10_000}]
    server = serve(SimulatedModel("m"))
    body = send_request(
        server, "/v1/chat/completions", model="m", messages=messages, max_tokens=1
    ).body
    assert body["usage"] == {"prompt_tokens": 4096, "completion_tokens": 1}
    assert body["choices"][0]["finish_reason"] == "length"
