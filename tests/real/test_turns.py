"""Real Hermes applies the turn limit and the timeouts that profman sets."""

import json
import time

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.real.scripts import count_tool_results
from tests.support import list_chat_requests


def test_hermes_stops_after_30_turns_and_one_summary(pm, home, hermes, serve):
    def call_tool_repeatedly(body):
        # Hermes 1.0 still offers its tools when it asks for the summary.
        is_summary_request = count_tool_results(body) and body["messages"][-1]["role"] == "user"
        if is_summary_request or not body.get("tools"):
            return SimulatedOutput()
        arguments = {"path": f"{count_tool_results(body)}.txt", "content": "a step"}
        return SimulatedOutput("", tool_calls=(("write_file", json.dumps(arguments)),))

    server = serve(SimulatedModel("m", script=call_tool_repeatedly))
    home.create_local_profile(
        "p",
        server.url,
        "m",
        extra={
            "platform_toolsets": {"cli": ["file"]},
            "auxiliary": {"title_generation": {"enabled": False}},
        },
    )
    pm.apply_preset("reasoning", "p")
    server.requests.clear()
    hermes("-p", "p", "chat", "-q", "go", "-Q")
    sent = [body for body in list_chat_requests(server) if "You are p," in str(body["messages"][0])]
    assert [count_tool_results(body) for body in sent] == list(range(31))


def test_hermes_uses_timeout_raised_by_save(pm, home, hermes, serve, monkeypatch):
    def reply_after_delay(body):
        time.sleep(4 * (body["messages"][-1]["content"] == "go" and "response_format" not in body))
        return SimulatedOutput()

    monkeypatch.setattr("profman.servers.read_rate_probe._compute_read_rate", lambda *_: 100)
    server = serve(SimulatedModel("m", num_ctx=65536, script=reply_after_delay))
    short_timeouts = {"custom": {"stale_timeout_seconds": 2, "request_timeout_seconds": 2}}
    home.create_local_profile("p", server.url, "m", extra={"providers": short_timeouts})
    pm.set_route("p", toolsets="none")
    server.requests.clear()
    assert "PONG" in hermes("-p", "p", "chat", "-Q", "-q", "go").stdout
    assert len([body for body in list_chat_requests(server) if "response_format" not in body]) == 1
