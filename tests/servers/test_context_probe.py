"""Tests of `profman.servers.context_probe`."""

import pytest

from profman.simulator import SimulatedModel
from tests.fake_servers import FakeOpenAiServer
from tests.support import get_finding_codes, get_finding_text, list_chat_requests


@pytest.mark.parametrize(
    ("context_length", "expected"), [(131072, []), (4096, ["window-too-small"])]
)
def test_check_probes_unreported_context_length(pm, home, serve, context_length, expected):
    server = serve(SimulatedModel("m", num_ctx=context_length), make=FakeOpenAiServer)
    home.create_local_profile("p", server.url, "m", context_length=65536)
    assert get_finding_codes(pm.check("p")) == expected


def test_check_leaves_context_length_far_above_probe_size_unverified(pm, home, serve):
    home.create_local_profile("p", serve(make=FakeOpenAiServer).url, "m", context_length=1_000_000)
    assert "1,000,000 is not verified" in get_finding_text(pm.check("p"), "window-unknown")


def test_check_skips_long_prompt_on_slow_server(pm, home, serve, monkeypatch):
    monkeypatch.setattr("profman.servers.read_rate_probe._compute_read_rate", lambda *_: 20)
    server = serve(make=FakeOpenAiServer)
    home.create_local_profile("p", server.url, "m", context_length=65536)
    assert "window-unknown" in get_finding_codes(pm.check("p"), "warning")
    assert max(len(str(body)) for body in list_chat_requests(server)) < 5000
