"""Find the line numbers of keys in a TOML document."""

from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AbstractTable, AoT, Item

from profman.findings import KeyPath


def find_line_numbers(text: str, paths: Sequence[KeyPath]) -> list[int | None]:
    """Return the line number of each of `paths` in `text`, or of its nearest existing ancestor.

    tomlkit records no positions, but round-trips a document. So a unique marker is added to the
    indentation of each key, and searched for in the serialized text.
    """
    document = tomlkit.parse(text)
    markers_by_path = []
    for index, path in enumerate(paths):
        markers = []
        for depth, item in enumerate(_list_path_items(document, path)):
            marker = f"\0{index}.{depth}\0"
            item.trivia.indent += marker
            markers.append(marker)
        markers_by_path.append(markers)
    marked_text = tomlkit.dumps(document)
    return [_find_deepest_marker_line(marked_text, markers) for markers in markers_by_path]


def _find_deepest_marker_line(text: str, markers: list[str]) -> int | None:
    for marker in reversed(markers):
        if marker in text:
            return text.count("\n", 0, text.index(marker)) + 1
    return None


def _list_path_items(node: Any, path: KeyPath) -> Iterator[Item]:
    """Yield the item at each prefix of `path` that exists under `node`, outermost first."""
    for part in path:
        # Indexing a table would convert a boolean item to `bool`, which has no indentation.
        is_table = isinstance(node, AbstractTable | Container)
        try:
            node = node.item(part) if is_table else node[part]
        except LookupError, TypeError:
            return
        if isinstance(node, Item):
            yield node
    if isinstance(node, AoT):  # an array of tables has no line apart from those of its tables
        yield node[0]
