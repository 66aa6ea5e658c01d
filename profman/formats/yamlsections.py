"""Parse a YAML text by top-level section, so that an unchanged section is parsed only once.

The caches are keyed by a section's text. A text whose sections are not independent, such as one
with an anchor, is left to `yamltree`, which also reports every error.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from profman.findings import ProfmanError
from profman.formats import yamltree
from profman.formats.section_cache import MAX_CACHED_SECTIONS
from profman.formats.text import BOM
from profman.formats.yamlscalars import Dialect

_NEWLINE_BEFORE_SECTION = re.compile(r"\n(?=[a-z_]+:\s)")
_REQUIRES_FULL_PARSE = re.compile(r"[ \[{,][&*!]\S|\n[^ \r\n#-]|\n---|\d{4}-\d|\s(=|<<)\s")
"""Syntax that can affect another section, or that fails only on construction (an invalid date)."""


class Section(NamedTuple):
    """The text of some top-level keys, and their data, which is shared and must not be modified."""

    text: str
    data: dict[Any, Any]
    value_count: int


def parse_sections(text: str, dialect: Dialect = "current") -> list[Section] | None:
    """Return the sections of `text`, whose texts add up to `text` without a byte-order mark.

    Return None unless `text` is a valid map of independent sections, without duplicate keys.
    """
    sections = []
    names: set[Any] = set()
    value_count = 0
    for section_text in _split_sections(text):
        section = _parse_section(section_text, dialect)
        if section is None or not names.isdisjoint(section.data):
            return None
        value_count += section.value_count
        if value_count > yamltree.MAX_VALUES:
            return None
        names.update(section.data)
        sections.append(section)
    return sections if names else None


def load_sections(text: str, dialect: Dialect = "current") -> dict[Any, Any] | None:
    """Return the read-only data of `text`, or None where `parse_sections` returns None."""
    sections = parse_sections(text, dialect)
    if sections is None:
        return None
    data: dict[Any, Any] = {}
    for section in sections:
        data |= section.data
    return data


def _split_sections(text: str) -> list[str]:
    *leading, last = _NEWLINE_BEFORE_SECTION.split(text.removeprefix(BOM))
    return [*(part + "\n" for part in leading), last]


@lru_cache(maxsize=MAX_CACHED_SECTIONS)
def _parse_section(text: str, dialect: Dialect) -> Section | None:
    """Return the section `text`, or None if it could have another meaning in a longer text."""
    builder = yamltree.TreeBuilder(text, "", dialect)
    try:
        root = builder.build_tree()
    except ProfmanError:
        return None
    if builder.anchors or builder.has_document_marker:
        return None
    if root is None:
        return Section(text, {}, builder.value_count)
    if root.kind != "map" or root.is_flow or root.has_duplicates:
        return None
    keys = root.children[::2]
    is_merged = any(key.data not in root.data for key in keys)
    if is_merged or keys[0].event.start_mark.column != 0:
        return None
    return Section(text, root.data, builder.value_count)


def filter_sections(text: str, section_names: Collection[str]) -> str:
    """Return `text` without a byte-order mark and the top-level sections not in `section_names`.

    The dropped sections are only syntax-checked by libyaml, which takes a tenth of the time of
    constructing their values. A section stays if it cannot be dropped safely.
    """
    sections = _split_sections(text)
    # Each section must parse separately. Otherwise a split was inside a value.
    if not all(map(_has_valid_syntax, sections)):
        return text.removeprefix(BOM)
    return "".join(
        section
        for section in sections
        if section.partition(":")[0] in section_names or not _is_droppable(section)
    )


@lru_cache(maxsize=MAX_CACHED_SECTIONS)
def _has_valid_syntax(section: str) -> bool:
    try:
        yamltree.Loader(section).raw_parse()
    except yaml.YAMLError, AttributeError:  # invalid (`parse_tree` reports it), or no libyaml
        return False
    return True


@lru_cache(maxsize=MAX_CACHED_SECTIONS)
def _is_droppable(section: str) -> bool:
    starts_with_key = _NEWLINE_BEFORE_SECTION.match("\n" + section)
    return bool(starts_with_key) and not _REQUIRES_FULL_PARSE.search(section)
