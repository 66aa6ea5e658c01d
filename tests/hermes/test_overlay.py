"""Tests of `profman.hermes.overlay`."""

from profman.hermes.overlay import ManagedOverlay, normalize_model_keys


def test_merge_config_overrides_only_pinned_keys_without_mutation():
    config = {"agent": {"max_turns": 9, "verbose": True}}
    merged = ManagedOverlay({"agent": {"max_turns": 5}}).merge_config(config)
    assert merged["agent"] == {"max_turns": 5, "verbose": True}
    assert config["agent"]["max_turns"] == 9


def test_merge_config_keeps_section_pinned_as_null():
    assert ManagedOverlay({"agent": None}).merge_config({"agent": {"a": 1}})["agent"] == {"a": 1}


def test_merge_config_keeps_model_in_string_form():
    merged = ManagedOverlay({"provider": "custom"}).merge_config({"model": "m"})
    assert merged == {"model": {"default": "m", "provider": "custom"}}


def test_normalize_model_keys_prefers_standard_name_to_alias():
    config = {"api_base": "url", "model": {"name": "alias", "default": "m"}}
    assert normalize_model_keys(config) == {"model": {"default": "m", "base_url": "url"}}
