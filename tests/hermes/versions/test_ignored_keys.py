"""Tests of `profman.hermes.versions.ignored_keys`."""

import pytest

from profman.hermes.versions import get_default_rules
from profman.hermes.versions.ignored_keys import BASELINE_KEYS, LEGACY_KEYS
from profman.setting_specs import SETTING_SPECS
from tests.support import LEGACY_RULES


def test_setting_names_refer_to_existing_settings():
    names = {key.setting_name for key in (*BASELINE_KEYS.values(), *LEGACY_KEYS.values())}
    assert names - {""} <= SETTING_SPECS.keys()


def test_token_limit_has_replacement_key_only_on_legacy_hermes():
    path = ("model", "num_predict")
    assert LEGACY_RULES.find_ignored_key(path).replacement == "model.max_tokens"
    assert get_default_rules().find_ignored_key(path).replacement == ""


@pytest.mark.parametrize(
    "key",
    ["agent.reasoning_effort", "model.max_tokens", "delegation.max_iterations", "mcp_servers"],
)
def test_ignored_key_patterns_do_not_match_replacement_keys(key):
    assert LEGACY_RULES.find_ignored_key(tuple(key.split("."))) is None
