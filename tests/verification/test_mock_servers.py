"""Tests of `profman.verification.mock_servers`."""

import json
from contextlib import closing

from profman.facts import TRACE_DELEGATE_PROMPT, TRACE_PROMPT, RecordedRequest
from profman.hermes.toolsets import DELEGATE_TOOL
from profman.servers.client import ApiEndpoint, Client
from profman.simulator import Request
from profman.verification.mock_servers import BlockingProxy, MockServerGroup


def create_request(model, *later_messages, prompt=TRACE_PROMPT):
    messages = [{"role": "user", "content": prompt}, *later_messages]
    body = {"model": model, "messages": messages, "tools": [{"name": DELEGATE_TOOL}]}
    return RecordedRequest("url", {}, body, "/v1/chat/completions")


def test_select_reply_fails_models_before_last_fallback():
    group = MockServerGroup()
    group.fallback_count = 2
    assert group.select_reply(create_request("task", prompt="Write a title."))
    replies = [group.select_reply(create_request(model)) for model in ("a", "a", "b", "c")]
    assert [reply is None for reply in replies] == [True, True, True, False]


def test_select_reply_calls_delegate_until_tool_result_arrives():
    group = MockServerGroup()
    group.has_delegate = True
    [(name, arguments)] = group.select_reply(create_request("m")).tool_calls
    assert (name, json.loads(arguments)) == (DELEGATE_TOOL, {"goal": TRACE_DELEGATE_PROMPT})
    assert group.select_reply(create_request("m", {"role": "tool"})).tool_calls == ()


def test_recorder_logs_base_url_and_request_fields():
    with MockServerGroup() as group, closing(Client()) as client:
        url = f"{group.start_recorder()}/v1"
        body = {"model": "m", "top_k": 5}
        response = client.send_request(ApiEndpoint(url), f"{url}/chat/completions", body)
    [request] = group.recorded_requests
    assert (response.status, request.url, request.fields) == (200, url, {"top_k": 5})


def test_blocking_proxy_serves_no_route():
    with BlockingProxy() as proxy:
        assert proxy.handle_request(Request("GET", "/v1/models", {}, {})).status == 404
