"""Tests of `profman.planning.tuning`."""

from pathlib import Path

from profman.hermes.route import MAIN
from profman.planning.desired_settings import DesiredSettings
from profman.planning.draft import Draft
from profman.planning.tuning import write_settings
from profman.profile import Profile
from tests.helpers.local_configs import LOCAL_CONFIG_TEMPLATE
from tests.support import LEGACY_RULES


def plan_settings(explicit, defaults, extra_config=""):
    config = LOCAL_CONFIG_TEMPLATE % ", context_length: 65536" + extra_config
    draft = Draft(Profile("p", Path("p"), LEGACY_RULES, {"config.yaml": config.encode()}))
    write_settings(draft, MAIN, DesiredSettings(explicit, defaults, {}), None)
    return draft


def test_write_settings_prefers_explicit_value_to_default():
    assert plan_settings({"max_turns": 7}, {"max_turns": 9}).get_route(MAIN).max_turns == 7


def test_write_settings_does_not_lower_model_timeout():
    config = "providers: {custom: {models: {m: {timeout_seconds: 5000}}}}\n"
    draft = plan_settings({"timeout": 600}, {}, config)
    assert draft.get_value("terminal", "timeout") == 600
    assert draft.get_value("providers", "custom", "models", "m", "timeout_seconds") == 5000


def test_write_settings_suggests_correction_for_unknown_toolset():
    (finding,) = plan_settings({"toolsets": "file,termnal"}, {}).findings
    assert finding.code == "toolset-unknown"
    assert "terminal" in finding.message
