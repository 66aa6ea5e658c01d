"""Tests of `profman.checks.secondary_slots`."""

import pytest
from pytest import param

from tests.helpers.local_configs import OTHER_URL, create_and_check_profile, create_fallback_config
from tests.support import get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        param({"fallback_model": "f"}, "both a provider and a model", id="a bare name"),
        param(create_fallback_config(), "both a provider and a model", id="no provider"),
        param(create_fallback_config(provider="ollama"), "must be custom", id="ollama"),
        param(
            create_fallback_config(provider="custom", model="m"),
            "duplicates the main model",
            id="the same model",
        ),
        param({"auxiliary": {"title": {"model": "t"}}}, "title_generation", id="no such task"),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_slot_that_hermes_never_uses(offline, home, config, expected):
    assert expected in get_finding_text(
        create_and_check_profile(offline, home, config), "slot-unused"
    )


@pytest.mark.parametrize(
    "config",
    [
        param(create_fallback_config(provider="custom"), id="complete fallback"),
        param({"fallback_model": {"provider": "", "model": ""}}, id="an empty fallback"),
        param(
            {
                "auxiliary": {
                    "vision": {
                        "provider": "mine",
                        "base_url": OTHER_URL,
                        "model": "v",
                        "api_key": "none",
                    }
                }
            },
            id="task with URL, API key and unknown provider",
        ),
    ],
)
@pytest.mark.usefixtures("old_or_no_hermes")
def test_check_accepts_valid_or_empty_secondary_slot(offline, home, config):
    assert get_finding_codes(create_and_check_profile(offline, home, config)) == []


@pytest.mark.usefixtures("old_hermes")
def test_check_reports_auxiliary_task_with_unknown_provider_and_no_key(offline, home):
    task = {"provider": "mine", "base_url": OTHER_URL, "model": "c"}
    advice = get_finding_text(
        create_and_check_profile(offline, home, {"auxiliary": {"compression": task}}),
        "provider-unknown",
    )
    assert "cannot use that provider" in advice
    assert "profman config set p auxiliary.compression.provider custom" in advice


@pytest.mark.parametrize("provider", ["openrouter", "gemini"])
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_hosted_api_key_in_local_profile(offline, home, provider):
    result = create_and_check_profile(
        offline, home, env=f"{provider.upper()}_API_KEY=sk-or-made-up\n"
    )
    assert f"{provider} for auxiliary tasks" in get_finding_text(result, "side-tasks-hosted")
