"""Tests of `profman.formats.toml_positions`."""

from profman.formats.toml_positions import find_line_numbers

DOCUMENT = (
    '# comment\nname = "x"\n\n[table]\nenabled = true\n\n[[items]]\na = 1\n[[items]]\na = 2\n'
)


def test_find_line_numbers_locates_keys_and_tables():
    paths = [("name",), ("table",), ("table", "enabled"), ("items",), ("items", 1, "a")]
    assert find_line_numbers(DOCUMENT, paths) == [2, 4, 5, 7, 10]


def test_find_line_numbers_uses_nearest_ancestor_of_missing_key():
    paths = [("table", "absent"), ("name", "child"), ("absent",)]
    assert find_line_numbers(DOCUMENT, paths) == [4, 2, None]
