"""Tests of `profman.store.gateway_socket`."""

import pytest

from profman.store.gateway_socket import send_request
from tests.fake_gateway import FakeGateway


@pytest.fixture
def gateway(home):
    home.create_profile("p")
    with FakeGateway(home) as gateway:
        yield gateway


def test_send_request_follows_pointer_file_and_returns_result(gateway, home):
    result = send_request(home.path, "active-work", profile="p")
    assert result == {"profile": "p", "active_agents": 0}
    assert gateway.requests == [("active-work", {"profile": "p"})]


def test_send_request_returns_none_if_result_is_not_object(gateway, home):
    gateway.handle_request = lambda verb, parameters: ["unexpected"]
    assert send_request(home.path, "status") is None


def test_send_request_returns_none_for_stale_pointer_file(tmp_path):
    (tmp_path / "gateway.sock.path").write_text(str(tmp_path / "absent.sock"))
    assert send_request(tmp_path, "status") is None
