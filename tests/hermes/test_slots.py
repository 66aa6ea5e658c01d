"""Tests of `profman.hermes.slots`."""

from profman.hermes.slots import list_slots
from tests.support import LEGACY_RULES

FALLBACK = {"provider": "custom", "model": "f"}


def test_list_slots_puts_fallback_model_last_in_chain(create_settings):
    config = {"fallback_model": FALLBACK, "fallback_providers": [{"model": "a"}, FALLBACK]}
    assert [(slot, slot.section) for slot in list_slots(create_settings(config))[2:]] == [
        ("fallback 1", ("fallback_providers", 1)),
        ("fallback 2", ("fallback_model",)),
    ]


def test_list_slots_omits_aliases_on_legacy_hermes(create_settings):
    config = {"model_aliases": {"quick": FALLBACK}}
    assert "model_aliases.quick" in list_slots(create_settings(config))
    assert list_slots(create_settings(config, rules=LEGACY_RULES)) == ["main", "delegate"]
