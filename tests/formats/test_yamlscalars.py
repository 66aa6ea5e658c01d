"""Unquoted scalars are read as Hermes reads them, and written so that every version agrees."""

import pytest
import yaml

from profman.formats import keypath, yamledit, yamltree
from tests.support import assert_rejected

# The values are those that Hermes 1.0.7 read. PyYAML reads each text as a string.
AMBIGUOUS_SCALARS = {
    "y": True,
    "Y": True,
    "n": False,
    "N": False,
    "1e-3": 0.001,
    "1e3": 1000.0,
    "-2E+2": -200.0,
    "1.5e3": 1500.0,
    "1_0e1": 100.0,
    "._5": 0.5,
    "+_7": 7,
}


@pytest.mark.parametrize(("text", "expected"), AMBIGUOUS_SCALARS.items())
def test_load_yaml_parses_values_and_keys_by_dialect(text, expected):
    document = f"{text}: [{text}, '{text}']"
    assert repr(yamltree.load_yaml(document, "file")) == repr({expected: [expected, text]})
    assert yamltree.load_yaml(document, "file", "legacy") == {text: [text, text]}


@pytest.mark.parametrize("text", ["yy", "1e", "e3", ".5e3", "1e3x", "0o17", "٣e3"])
def test_load_yaml_keeps_strings_that_resemble_typed_scalars(text):
    assert yamltree.load_yaml(text, "file") == text


def test_load_yaml_rejects_number_without_digits():
    with assert_rejected("file-unparsable"):
        yamltree.load_yaml("key: -_", "file")


def test_load_yaml_keeps_single_letter_key_as_string_in_argument_dialect():
    assert yamltree.load_yaml("{n: 2, min_p: 1e-3}", "value", "argument") == {
        "n": 2,
        "min_p": 0.001,
    }


@pytest.mark.parametrize("dialect", ["current", "legacy"])
@pytest.mark.parametrize("document", ["a: old\n", "{a: old}\n"])
@pytest.mark.parametrize("value", [*AMBIGUOUS_SCALARS, "-_", 1e-7, 1e22, True])
def test_rewrite_output_parses_equally_in_both_dialects(dialect, document, value):
    expected = {"a": value, "b": {value: [value]}}
    text = yamledit.rewrite_yaml(document, expected, "file", dialect=dialect)
    assert keypath.is_strictly_equal(yamltree.load_yaml(text, "file"), expected)
    assert keypath.is_strictly_equal(yaml.safe_load(text), expected)


@pytest.mark.parametrize("dialect", ["current", "legacy"])
def test_rewrite_keeps_unedited_ambiguous_scalars(dialect):
    document = "n: 1e-3\na: y\n"
    expected = yamltree.load_yaml(document, "file", dialect) | {"b": 1}
    assert yamledit.rewrite_yaml(document, expected, "file", dialect=dialect) == document + "b: 1\n"


@pytest.mark.parametrize(("version", "expected"), [("1.0.7", 0.001), ("0.19.0", "1e-3")])
def test_profile_parses_yaml_in_dialect_of_installed_hermes(
    offline, home, on_hermes, version, expected
):
    on_hermes(version)
    home.create_profile("p", "rate: 1e-3\n")
    offline.set_config("p", "timezone", "UTC")
    assert home.read_file("p") == "rate: 1e-3\ntimezone: UTC\n"
    assert offline.load("p").get("rate") == expected


def test_set_config_keeps_single_letter_key_as_string(offline, home):
    home.create_profile("p")
    offline.set_config("p", "auxiliary.vision.extra_body", "{n: 2, min_p: 1e-3}")
    assert offline.load("p").get("auxiliary.vision.extra_body") == {"n": 2, "min_p": 0.001}
