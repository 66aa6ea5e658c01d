"""Tests of `profman.hermes.versions`."""

import pytest

from profman.hermes.versions import build_rules


@pytest.mark.parametrize(
    ("version", "is_legacy", "is_untested"),
    [
        ("0.19.0", True, False),
        ("0.20.0", True, True),
        ("1.0.7", False, False),
        ("1.1.0", False, True),
    ],
)
def test_build_rules_selects_nearest_release(version, is_legacy, is_untested):
    rules = build_rules(version)
    assert (rules.is_legacy, rules.is_untested) == (is_legacy, is_untested)


def test_build_rules_replaces_stale_version_if_config_version_is_newer():
    rules = build_rules("0.19.0", {"defaults": {"_config_version": 999}})
    assert (rules.version, rules.is_legacy, rules.is_ahead) == ("1.0.7", False, True)


def test_build_rules_prefers_installed_table_to_bundled_table_unless_empty():
    rules = build_rules("1.0.7", {"hook_events": ["mine"], "usual_toolsets": []})
    assert rules.hook_events == ("mine",)
    assert "terminal" in rules.default_toolsets
