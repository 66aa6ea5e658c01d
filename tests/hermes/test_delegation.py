"""Tests of `profman.hermes.delegation`."""

import pytest

from profman.hermes.delegation import MODEL_MAP_OPTIONS, get_backend, is_slot_inactive
from profman.hermes.route import DELEGATE, MAIN, Slot
from tests.support import LEGACY_RULES

OPTION = Slot.create("option", "alternative", (*MODEL_MAP_OPTIONS, 0))


@pytest.mark.parametrize(
    ("backend", "expected"),
    [("default", [OPTION]), ("Model_Map", [DELEGATE]), ("profile_routes", [DELEGATE, OPTION])],
)
def test_is_slot_inactive_depends_on_delegation_backend(create_settings, backend, expected):
    settings = create_settings({"delegation": {"backend": backend}})
    assert [
        slot for slot in (MAIN, DELEGATE, OPTION) if is_slot_inactive(settings, slot)
    ] == expected


@pytest.mark.parametrize("options", [{"rules": LEGACY_RULES}, {"standalone": True}])
def test_get_backend_is_empty_for_legacy_or_standalone_runtime(create_settings, options):
    assert get_backend(create_settings({"delegation": {"backend": "model_map"}}, **options)) == ""
