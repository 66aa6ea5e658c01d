"""Tests of `profman.servers.chat`."""

import time

from profman.simulator import SimulatedOutput, build_stream_response
from tests.helpers.scripted_models import serve_scripted_model
from tests.support import assert_rejected


def test_thinking_tokens_reset_idle_timeout(pm, home, serve):
    def generate_events(delay_seconds):
        for _ in range(5):
            yield {"choices": [{"delta": {"reasoning": "hm"}}]}
            time.sleep(delay_seconds)
        yield {"choices": [{"delta": {"content": "Paris"}, "finish_reason": "stop"}]}

    server = serve_scripted_model(home, serve, SimulatedOutput(), terminal={"timeout": 1})
    server.routes["/v1/chat/completions"] = lambda _: build_stream_response(generate_events(0.3))
    assert pm.ask("p", "Go").answer == "Paris"
    server.routes["/v1/chat/completions"] = lambda _: build_stream_response(generate_events(5))
    with assert_rejected("model-silent"):
        pm.ask("p", "Go")
