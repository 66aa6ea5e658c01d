"""Read and replace the comment lines directly above the items of a YAML block list."""

import re

from profman.findings import KeyPath
from profman.formats import yamltree
from profman.formats.text import BOM
from profman.formats.yamlsplice import YamlSplicer
from profman.formats.yamltree import YamlNode


def read_item_comments(text: str, path: KeyPath, label: str) -> list[str]:
    """Return the comment lines above each item of the list at `path`, or [] if it is no block list."""
    return [text[start:end] for start, end in _find_comment_spans(text, path, label)]


def replace_item_comments(text: str, path: KeyPath, label: str, comments: list[str]) -> str:
    """Return `text` with `comments[index]` above the item `index` of the block list at `path`."""
    spans = _find_comment_spans(text, path, label)
    for index, (start, end) in reversed(list(enumerate(spans))):
        text = text[:start] + comments[index] + text[end:]
    return text


def _find_comment_spans(text: str, path: KeyPath, label: str) -> list[tuple[int, int]]:
    body = text.removeprefix(BOM)  # node offsets do not count the byte-order mark
    bom_length = len(text) - len(body)
    root = yamltree.parse_tree(body, label)
    node = _find_node(root, path)
    if not node or node.kind != "list" or not node.is_block:
        return []
    splicer = YamlSplicer(body, root)
    indent = splicer.get_indent(node)
    # A comment with a deeper indentation belongs to the previous item.
    pattern = re.compile(rf"(?:^ {{0,{indent}}}#.*\n)+\Z", re.MULTILINE)
    spans = []
    previous_end = 0
    for index in range(len(node.children)):
        line_start = splicer.find_entry_start(node, index) - indent
        match = pattern.search(body, previous_end, line_start)
        start = match.start() if match else line_start
        spans.append((bom_length + start, bom_length + line_start))
        previous_end = splicer.find_entry_end(node, index)
    return spans


def _find_node(node: YamlNode | None, path: KeyPath) -> YamlNode | None:
    for name in path:
        if not node or node.kind != "map":
            return None
        values = {key.data: value for key, value in node.list_pairs()}
        node = values.get(name)
    return node
