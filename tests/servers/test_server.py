"""Tests of `profman.servers.server`."""

import pytest

from tests.fake_servers import FakeOpenAiServer
from tests.support import assert_rejected, create_replay_handler, get_finding_text

CHAT_PATH = "/v1/chat/completions"


@pytest.fixture
def transformers_server(serve):
    def replay_chat(request):
        name = "1tok" if request.body["model"] == "/srv/w64k" else "wrong"
        name = "extra" if "think" in request.body else name
        return create_replay_handler(f"transformers-serve-chat-{name}.http")(request)

    routes = {
        "/v1/models": create_replay_handler("transformers-serve-models.http"),
        CHAT_PATH: replay_chat,
    }
    return serve(make=FakeOpenAiServer, routes=routes)


def test_check_probes_model_missing_from_model_list(pm, home, transformers_server):
    home.create_local_profile("p", transformers_server.url, "/srv/w64k", context_length=65536)
    assert "answers" in pm.check("p").verified[0]
    assert pm.ask("p", "Hello").answer == "P"
    assert "was not probed" in get_finding_text(pm.create("q", clone_from="p"), "model-missing")
    with assert_rejected("model-missing", home):
        pm.set_route("p", model="nope")


@pytest.mark.usefixtures("old_hermes")
def test_check_reports_field_rejected_by_transformers_serve(pm, home, transformers_server):
    extra = {"agent": {"reasoning_effort": "none"}}
    home.create_local_profile(
        "p", transformers_server.url, "/srv/w64k", context_length=65536, extra=extra
    )
    assert "'think'" in get_finding_text(pm.check("p"), "request-rejected")
