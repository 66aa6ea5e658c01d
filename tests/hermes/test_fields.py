"""Tests of `profman.hermes.fields`."""

from profman.hermes.endpoints import Endpoint
from profman.hermes.fields import build_main_fields, find_effort_override_path
from profman.hermes.settings import SourcedValue
from tests.helpers.local_configs import URL
from tests.support import LEGACY_RULES

ENDPOINT = Endpoint("custom", SourcedValue(URL))


def test_max_tokens_key_is_sent_only_by_legacy_hermes(create_settings):
    config = {"model": {"max_tokens": 500}}
    legacy_fields = build_main_fields(create_settings(config, rules=LEGACY_RULES), ENDPOINT, "m")
    assert legacy_fields["max_tokens"].value == 500
    assert "max_tokens" not in build_main_fields(create_settings(config), ENDPOINT, "m")


def test_extra_body_overrides_agent_effort(create_settings):
    entry = {"base_url": URL, "extra_body": {"reasoning_effort": "low"}}
    settings = create_settings({"agent": {"reasoning_effort": "high"}, "providers": {"a": entry}})
    effort = build_main_fields(settings, ENDPOINT, "m")["reasoning_effort"]
    assert (effort.value, effort.source.key) == ("low", "providers.a.extra_body.reasoning_effort")


def test_find_effort_override_prefers_exact_name_to_normalized_name(create_settings):
    overrides = {"vendor/m-1": "low", "m.1": "high"}
    settings = create_settings({"agent": {"reasoning_overrides": overrides}})
    assert find_effort_override_path(settings, "m.1")[-1] == "m.1"
    assert find_effort_override_path(settings, "m-1")[-1] == "vendor/m-1"
    assert find_effort_override_path(settings, "other") is None
