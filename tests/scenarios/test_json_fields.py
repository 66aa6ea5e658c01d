"""The table of JSON fields covers every result type."""

from dataclasses import dataclass, fields

import pytest

import profman
from profman.cli.commands.demo import DemoResult
from profman.cli.json_output import JSON_FIELDS, to_json_data


def test_json_fields_table_covers_every_exported_report():
    exported_types = {name: getattr(profman, name) for name in profman.__all__}
    report_names = {
        name
        for name, value in exported_types.items()
        if isinstance(value, type) and issubclass(value, profman.Report)
    }
    assert report_names - JSON_FIELDS.keys() == set()
    assert JSON_FIELDS.keys() - exported_types.keys() == {DemoResult.__name__}


def test_json_fields_table_covers_every_public_field():
    for name in JSON_FIELDS.keys() & set(profman.__all__):
        public_names = {field.name for field in fields(getattr(profman, name)) if field.repr}
        assert public_names <= set(JSON_FIELDS[name]), name


def test_to_json_data_rejects_unlisted_dataclass():
    @dataclass
    class Unlisted:
        api_key: str

    with pytest.raises(TypeError, match="Unlisted"):
        to_json_data([Unlisted("made-up-key")])
