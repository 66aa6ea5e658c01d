"""Parsing by section agrees with parsing the whole text."""

import random

import pytest

from profman import ProfmanError
from profman.formats import yamlsections, yamltree

SECTIONS = [
    "model: {default: m}\n",
    "model:\n  default: *name\n",
    "notes: &name n\n",
    "agent:\n  prompt: |\n    model: no\n",
    'prompt: "two\nmodel: lines"\n',
    "list:\n- a\n- b\n",
    "flow: {a: 1,\nmodel: 2}\n",
    "'model': quoted\n",
    "model : spaced\n",
    "tagged: !unknown x\n",
    "broken: [\n",
    "date: 2024-13-45\n",
    "sign: =\n",
    "# model: a comment\n",
    "---\n",
]


def test_filter_sections_preserves_selected_values_and_parse_errors():
    def load_config(text):
        try:
            return yamltree.load_yaml(text, "config.yaml") or {}
        except ProfmanError:
            return {"model": "refused"}

    rng = random.Random(3)
    for _ in range(1500):
        text = "".join(rng.sample(SECTIONS, rng.randint(1, 4)))
        filtered_text = yamlsections.filter_sections(text, {"model"})
        assert load_config(filtered_text).get("model") == load_config(text).get("model"), text
    assert yamlsections.filter_sections("a: 1\nmodel: m\nb:\n  c: 2\n", {"model"}) == "model: m\n"


BOUNDARY_SECTIONS = [
    "...\n",
    "  indented: 1\n",
    "<<: {model: merged}\n",
    "? complex\n",
    "Upper: 1\nOther: y\n",
    "kept: |+\n  text\n\n",
    "plain: two\n  lines\n",
    "twice:\n  a: 1\n  a: 2\n",
    "empty:\n",
    "crlf: 1\r\n",
    "cr: 1\r...\r",
    "{flow: root}\n",
    "- item\n",
    "unterminated: 1",
    "\n",
]


def test_load_sections_returns_data_of_whole_text_or_none():
    rng = random.Random(5)
    loaded_count = 0
    for _ in range(4000):
        text = "".join(rng.choices(SECTIONS + BOUNDARY_SECTIONS, k=rng.randint(1, 4)))
        data = yamlsections.load_sections(text)
        if data is None:
            continue
        loaded_count += 1
        root = yamltree.parse_tree(text, "config.yaml")
        assert repr(data) == repr(root.data), text
        assert not root.has_duplicates, text
    assert loaded_count > 300


def test_parse_sections_keeps_every_character_but_byte_order_mark():
    sections = yamlsections.parse_sections("\ufeff# head\na: 1\n\n# b\nb:\n  c: 2")
    assert [section.text for section in sections] == ["# head\n", "a: 1\n\n# b\n", "b:\n  c: 2"]


@pytest.mark.parametrize(("dialect", "expected"), [("current", True), ("legacy", "y")])
def test_load_sections_caches_each_dialect_separately(dialect, expected):
    assert yamlsections.load_sections("a: y\n", dialect) == {"a": expected}


def test_parse_sections_counts_values_across_sections():
    items = "1," * (yamltree.MAX_VALUES // 2)
    assert yamlsections.parse_sections(f"a: [{items}]\nb: [{items}]\n") is None
