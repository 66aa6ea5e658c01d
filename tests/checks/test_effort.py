"""Tests of `profman.checks.effort`."""

from tests.fake_servers import FakeOpenAiServer
from tests.helpers.route_requests import get_request
from tests.support import assert_rejected, get_finding_codes, get_finding_text


def test_fix_removes_default_effort_that_server_rejects(pm, home, serve):
    def reject_effort(body):
        return "Bad request" if "reasoning_effort" in body else ""

    server = serve(
        make=FakeOpenAiServer, listed={"context_length": 131072}, get_error=reject_effort
    )
    home.create_local_profile("p", server.url, "m")
    assert "Bad request" in get_finding_text(pm.check("p"), "default-effort-rejected")
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert get_request(pm, "p") == {}
    pm.create("q", model="m", base_url=server.url, preset="reasoning", runtime="hermes")
    assert get_request(pm, "q") == {"temperature": 0.2}
    assert "does not support reasoning_effort" in get_finding_text(
        pm.apply_preset("reasoning-deep", "q"), "intent-not-carried"
    )


def test_save_fails_if_server_rejects_effort(pm, home, liam):
    with assert_rejected("effort-rejected", home):
        pm.set_config("liam", "agent.reasoning_effort", "high")
    with assert_rejected("effort-rejected", home):
        pm.apply_preset("reasoning", "liam", effort="high")


def test_set_route_with_rejected_effort_suggests_other_model(pm, home, ollama):
    pm.create("p", preset="fast", model="plain", base_url=ollama.url)
    with assert_rejected("effort-rejected", home) as caught:
        pm.set_route("p", effort="high")
    assert "choose a model" in get_finding_text(caught.value, "effort-rejected")
