"""Tests of `profman.planning.model_settings`."""

from pathlib import Path

import pytest

from profman.hermes.route import MAIN
from profman.planning.draft import Draft
from profman.planning.model_settings import copy_model_settings, remove_model_settings
from profman.profile import Profile
from tests.helpers.local_configs import VALID_CONFIG
from tests.support import LEGACY_RULES


@pytest.fixture
def draft():
    config = (
        VALID_CONFIG + "agent: {reasoning_overrides: {m: high, unused: low}}\n"
        "providers: {custom: {models: {m: {timeout_seconds: 900}}}}\n"
    )
    return Draft(Profile("p", Path("p"), LEGACY_RULES, {"config.yaml": config.encode()}))


def test_copy_model_settings_copies_effort_and_timeout(draft):
    copy_model_settings(draft, draft.get_route(MAIN), "new")
    assert draft.get_value("agent", "reasoning_overrides", "new") == "high"
    assert draft.get_value("providers", "custom", "models", "new") == {"timeout_seconds": 900}


def test_remove_model_settings_keeps_model_in_use(draft):
    for model in ("m", "unused"):
        remove_model_settings(draft, draft.get_route(MAIN), model)
    assert draft.get_value("agent", "reasoning_overrides") == {"m": "high"}
