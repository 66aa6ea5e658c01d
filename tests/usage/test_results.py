"""Tests of `profman.usage.results`."""

from dataclasses import fields

from profman import ProfileStats, SlotStats
from profman.cli.json_output import JSON_FIELDS


def test_json_has_every_field():
    for result_type in (ProfileStats, SlotStats):
        assert set(JSON_FIELDS[result_type.__name__]) == {
            field.name for field in fields(result_type)
        }
