"""Tests of `profman.checks.context_length`."""

import pytest

from profman.checks.context_length import check_context_length
from profman.facts import Model, Observation, ServerTraits
from tests.helpers.local_configs import URL


@pytest.fixture
def check_model(offline, home):
    """A function that checks a profile with a context length of 65,536 against an observation."""
    home.create_local_profile("p", URL, "m", context_length=65536)
    profile = offline.load("p")

    def list_findings(traits, max_context_length=None, **observed):
        model = Model("m", traits, max_context_length)
        return list(
            check_context_length(profile, profile.routes["main"], model, Observation(**observed))
        )

    return list_findings


def test_check_reports_model_below_minimum_of_hermes(check_model):
    [finding] = check_model(ServerTraits("server"), 32768, served_context_length=32768)
    assert (finding.code, finding.level) == ("model-too-small", "error")
    assert "--runtime standalone" in finding.fix


@pytest.mark.parametrize("is_extensible", [True, False])
def test_check_model_offers_repair_only_if_context_length_is_extensible(check_model, is_extensible):
    traits = ServerTraits("server", supports_derived_models=is_extensible)
    [finding] = check_model(traits, 131072, served_context_length=4096)
    assert (finding.code, bool(finding.repair)) == ("window-too-small", is_extensible)


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        ({"served_context_length": 65536}, []),
        ({"served_context_length": 65535}, ["window-too-small"]),
        ({"accepted_prompt_tokens": 60000}, []),
        ({"accepted_prompt_tokens": 8000}, ["window-unknown"]),
        ({"truncated_prompt_tokens": 8000}, ["window-too-small"]),
    ],
)
def test_check_compares_observed_length_with_required_length(check_model, observed, expected):
    assert [finding.code for finding in check_model(ServerTraits("server"), **observed)] == expected
