"""Tests of `profman.servers.kinds.litellm`."""

import pytest

from tests import fake_servers
from tests.helpers.server_checks import assert_first_findings, check_server
from tests.support import get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    ("create_server", "expected", "advice"),
    [
        (fake_servers.create_litellm, [], ""),
        (lambda: fake_servers.create_litellm(32768.0), ["window-too-small"], ""),
    ],
)
def test_check_reports_expected_findings_for_each_litellm_configuration(
    home, serve, create_server, expected, advice
):
    assert_first_findings(check_server(home, serve, create_server()), expected, advice)


def test_check_warns_if_context_length_cannot_be_verified(home, serve):
    result = check_server(home, serve, fake_servers.create_litellm(context_length=None))
    assert "65,536 is not verified" in get_finding_text(result, "window-unknown")
    assert get_finding_codes(result) == ["window-unknown"]
