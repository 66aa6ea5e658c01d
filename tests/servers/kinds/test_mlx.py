"""Tests of `profman.servers.kinds.mlx`."""

import pytest

from profman.servers.kinds.mlx import Mlx
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.support import assert_rejected


@pytest.mark.parametrize(
    ("listed", "health_status", "expected"),
    [({}, 200, True), ({"owned_by": "vllm"}, 200, False), ({}, 404, False)],
)
def test_detect_kind_requires_health_route_and_no_owner(
    connect_server, listed, health_status, expected
):
    routes = {"/health": create_static_handler({"status": "ok"}, health_status)}
    server = connect_server(Mlx, FakeOpenAiServer(listed=listed, routes=routes))
    assert server.detect_kind() is expected


def test_describe_model_rejects_unlisted_name_except_default_alias(connect_server):
    server = connect_server(Mlx, FakeOpenAiServer())
    assert server.describe_model("default_model").unlisted_error is None
    with assert_rejected("model-missing"):
        server.describe_model("absent")
