"""The predictions of `show` match the recorded requests of Hermes 1.0.7."""

import json

import pytest

from tests import differential
from tests.differential_cases import TOOLS
from tests.support import RECORDINGS, get_finding_codes

pytestmark = pytest.mark.usefixtures("later_hermes")

RECORDS = json.loads((RECORDINGS / "hermes-1.0.7.json").read_bytes())


@pytest.mark.parametrize("case_name", differential.ROUTE_CASES)
def test_show_matches_recorded_request(pm, home, monkeypatch, case_name):
    for name, value in differential.SHELL_VARIABLES.items():
        monkeypatch.setenv(name, value)
    with differential.start_servers() as servers:
        differential.write_route_case(home, "p", case_name, servers)
        differential.assert_route_matches(pm, "p", case_name, servers, RECORDS[case_name])


@pytest.mark.parametrize("case_name", TOOLS)
def test_show_matches_recorded_tools(offline, home, case_name):
    with differential.start_servers() as servers:
        differential.write_toolset_case(home, "p", case_name, servers)
        differential.assert_toolsets_match(offline, "p", case_name, RECORDS[case_name])


@pytest.mark.parametrize("case_name", ["main: plain", "main: small context"])
def test_assert_route_matches_rejects_missing_request_with_unrelated_error(
    offline, home, old_hermes, case_name
):
    with differential.start_servers() as servers:
        differential.write_route_case(home, "p", "main: no limit on turns", servers)
        assert get_finding_codes(offline.check("p"), "error") == ["wrong-type"]
        with pytest.raises(AssertionError):
            differential.assert_route_matches(offline, "p", case_name, servers, {"request": None})


def test_assert_route_matches_accepts_missing_request_with_expected_error(pm, home, old_hermes):
    case_name = "main: small context"
    with differential.start_servers() as servers:
        differential.write_route_case(home, "p", case_name, servers)
        differential.assert_route_matches(pm, "p", case_name, servers, {"request": None})
