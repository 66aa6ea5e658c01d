"""Tests of `profman.servers.kinds.sglang`."""

import pytest

from tests import fake_servers
from tests.helpers.server_checks import assert_first_findings, check_server


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (fake_servers.create_sglang, [], ""),
        (lambda: fake_servers.create_sglang(8192), ["window-too-small"], "--context-length 65536"),
        (
            lambda: fake_servers.create_sglang(tool_call_parser=None),
            ["tools-refused"],
            "--tool-call-parser",
        ),
        (lambda: fake_servers.create_sglang(is_generation=False), ["model-embedding"], ""),
    ],
)
def test_check_reports_expected_findings_for_each_sglang_configuration(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)
