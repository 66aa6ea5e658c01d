"""Tests of `profman.servers.llamacpp_detection`."""

import pytest

from profman.servers.llamacpp_detection import probe_port
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.support import create_unreachable_url


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        ({"build_info": "b1"}, 200, "open"),
        ({}, 401, "locked"),
        ({"build_info": "b1"}, 404, "absent"),
        ("Welcome", 200, "absent"),
    ],
)
def test_probe_port_classifies_response_without_sending_key(serve, body, status, expected):
    server = serve(make=FakeOpenAiServer, routes={"/props": create_static_handler(body, status)})
    assert probe_port(server.url) == expected
    assert "authorization" not in server.requests[0].headers


def test_probe_port_reports_closed_port_as_absent():
    assert probe_port(create_unreachable_url()) == "absent"
