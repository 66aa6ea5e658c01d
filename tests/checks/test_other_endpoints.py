"""Tests of `profman.checks.other_endpoints`."""

import pytest

from profman import Profman
from profman.simulator import SimulatedModel
from tests.helpers.endpoint_sections import MODEL_SECTIONS, create_profile_with_section
from tests.support import get_finding_codes


@pytest.fixture
def servers(serve):
    return [serve(SimulatedModel("m", num_ctx=65536)) for _ in range(2)]


@pytest.mark.parametrize("section", MODEL_SECTIONS)
def test_check_reports_missing_model_in_any_section(pm, home, servers, section):
    values = {"provider": "custom", "model": "absent", "base_url": servers[1].url}
    create_profile_with_section(home, servers[0].url, section, values)
    if "model_map" in section:
        Profman(home.path, offline=True, force=True).set_config(
            "p", "delegation.backend", "model_map"
        )
    level = "warning" if section.startswith("oracle") else "error"
    assert "model-missing" in get_finding_codes(pm.check("p"), level)


def test_check_sends_no_request_to_service_endpoint(pm, home, servers):
    create_profile_with_section(
        home, servers[0].url, "stt.openai", {"model": "w", "base_url": servers[1].url}
    )
    assert get_finding_codes(pm.check("p")) == []
    assert servers[1].requests == []
