"""Tests of `profman.servers.probe_session`."""

import pytest

from tests.fake_servers import FakeOpenAiServer
from tests.support import assert_rejected, list_chat_requests


@pytest.mark.usefixtures("old_hermes")
def test_probe_sends_same_fields_as_hermes(pm, home, serve):
    def reject_think_field(body):
        if "think" in body:
            return "Unknown field: think"
        return ""

    strict_server = serve(make=FakeOpenAiServer, get_error=reject_think_field)
    home.create_local_profile("p", strict_server.url, "m")
    with assert_rejected("effort-rejected", home):
        pm.apply_preset("fast", "p")
    pm.apply_preset("reasoning", "p", temperature=0.6)
    assert list_chat_requests(strict_server)[-1]["temperature"] == 0.6
