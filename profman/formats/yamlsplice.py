"""Splice a YAML text at the first difference from the desired data."""

import re
from collections.abc import Collection
from typing import Any

from profman.findings import KeyPath
from profman.formats import keypath, yamltree
from profman.formats.text import detect_newline
from profman.formats.yamldump import dump_yaml, format_inline
from profman.formats.yamlscalars import MERGE
from profman.formats.yamltree import YamlNode

_LINE_END = re.compile(r"\r\n|\n|\r|\Z")
_COMMENT_LINE = re.compile(r"(?<=[\r\n])[ \t]*#[^\r\n]*(?:\r\n|\n|\r)")
_SPACE_OR_COMMENTS = r"(?:\s|#[^\r\n]*+)*+"
_COLON = re.compile(f"{_SPACE_OR_COMMENTS}:")
_ENTRY_PREFIX = re.compile(rf"(?:{_SPACE_OR_COMMENTS}(?:[&!]\S*|[{{,]))*{_SPACE_OR_COMMENTS}")
"""Matches the text before an entry: its collection's anchor, tag and brace, or a comma."""
_INDENT_WIDTH = 2


class YamlSplicer:
    """Computes one edit of `text`. Each editing method returns the complete new text."""

    def __init__(self, text: str, root: YamlNode | None) -> None:
        self.text = text
        self.root = root
        self.newline = detect_newline(text)

    def apply_next_edit(
        self, desired: dict[Any, Any], deduplicate: Collection[KeyPath]
    ) -> str | None:
        """Return the text after one edit towards `desired`, or None if no edit is needed."""
        root = self.root
        if root is None or root.kind != "map":
            return self.create_root_map(desired)
        for path, parent, index in yamltree.find_shadowed_keys(root):
            if path in deduplicate:
                merged = self.merge_duplicate(parent, index, keypath.get_value(desired, path))
                return merged or self.delete_entry(parent, index)
        if keypath.is_strictly_equal(root.data, desired):
            return None
        return self.edit_node(root, desired, None, None)

    def create_root_map(self, desired: dict[Any, Any]) -> str | None:
        """Remove a root that is not a map or, if there is none, append `desired` as a block."""
        if not desired:
            return None
        if self.root and self.root.start < self.root.end:
            return self.splice_text(self.root.start, self.find_node_end(self.root), "")
        text = self.text
        if text and text[-1] not in "\r\n":
            text += self.newline
        return text + self.format_block(desired, 0) + self.newline

    def edit_node(
        self, node: YamlNode, desired: Any, parent: YamlNode | None, key: YamlNode | None
    ) -> str:
        """Edit the first difference between `node` and `desired`. `key` is its key in `parent`."""
        both_maps = isinstance(node.data, dict) and isinstance(desired, dict)
        if both_maps and node.kind == "alias" and desired.keys() >= node.data.keys():
            return self.splice_text(node.start, node.end, f"{{<<: *{node.event.anchor}}}")
        if both_maps and node.kind == "map" and (not parent or desired.keys() & node.data.keys()):
            return self.edit_map(node, desired)
        if node.kind == "list" and isinstance(desired, list) and desired:
            return self.edit_list(node, desired)
        return self.expand_alias(node) or self.replace_node(node, desired, parent, key)

    def edit_map(self, node: YamlNode, desired: dict[Any, Any]) -> str:
        """Apply one edit to a map: change a value, or else add missing keys, or else remove a key."""
        pairs = node.list_pairs()
        explicit_pairs = {key.data: (key, value) for key, value in pairs}
        for name, (key, value) in explicit_pairs.items():
            if name in desired and not keypath.is_strictly_equal(value.data, desired[name]):
                return self.edit_node(value, desired[name], node, key)
        added = {
            name: value
            for name, value in desired.items()
            if not keypath.is_strictly_equal(node.data.get(name, keypath.MISSING), value)
        }
        if added:
            return self.append_entries(node, added)
        removed_name = next(name for name in node.data if name not in desired)
        if removed_name in explicit_pairs:
            return self.delete_entry(node, pairs.index(explicit_pairs[removed_name]))
        # The key comes from a `<<` merge, so replace the merge source with its remaining keys.
        key, source = explicit_pairs[MERGE]
        inherited = {k: v for k, v in node.data.items() if k in desired and k not in explicit_pairs}
        return self.expand_alias(source) or self.replace_node(source, inherited, node, key)

    def edit_list(self, node: YamlNode, desired: list[Any]) -> str:
        for index, item in enumerate(node.children):
            if index < len(desired) and keypath.is_strictly_equal(item.data, desired[index]):
                continue
            if len(node.children) > len(desired):
                return self.delete_entry(node, index)
            return self.edit_node(item, desired[index], node, None)
        return self.append_entries(node, desired[len(node.children) :])

    def merge_duplicate(self, parent: YamlNode, index: int, desired: Any) -> str | None:
        """Move the lines of the shadowed block at `index`, verbatim, into its last duplicate.

        Return None if the blocks cannot be merged, or if `desired` does not need the merge.
        """
        pairs = parent.list_pairs()
        key, shadowed = pairs[index]
        last_key, effective = next(pair for pair in reversed(pairs) if pair[0].data == key.data)
        blocks = (shadowed, effective)
        are_block_maps = all(block.kind == "map" and block.is_block for block in blocks)
        key_columns = {self.get_column(name.start) for name in (key, last_key)}
        has_explicit_key = key_columns != {self.get_indent(parent)}
        if not isinstance(desired, dict) or not are_block_maps or has_explicit_key:
            return None
        added_keys = shadowed.data.keys() - effective.data.keys()
        if not added_keys or not added_keys <= desired.keys():
            return None
        columns = {self.get_indent(block) for block in blocks}
        has_anchor = any(node.event.anchor for node in shadowed.walk_nodes())
        if len(columns) > 1 or has_anchor:
            return None
        for pair_index, (name, _) in enumerate(shadowed.list_pairs()):
            if name.data not in added_keys:
                return self.delete_entry(shadowed, pair_index)
        block_end = self.find_line_end(self.find_node_end(shadowed))
        insertion_offset = self.find_line_end(last_key.end)
        moved_lines = self.text[self.find_line_end(key.end) : block_end]
        start = key.start - self.get_column(key.start)
        between = self.text[block_end + len(self.newline) : insertion_offset]
        return self.splice_text(start, insertion_offset, between + moved_lines)

    def expand_alias(self, *removed_nodes: YamlNode) -> str | None:
        """Inline the first alias of an anchor in `removed_nodes`. Return None if there is none."""
        anchors = set()
        for removed_node in removed_nodes:
            for node in removed_node.walk_nodes():
                if node.kind != "alias" and node.event.anchor is not None:
                    anchors.add(node.event.anchor)
        if not anchors or not self.root:
            return None
        for node in self.root.walk_nodes():
            if node.kind == "alias" and node.event.anchor in anchors:
                return self.splice_text(
                    node.start, node.end, format_inline(node.data, in_flow=True)
                )
        return None

    def replace_node(
        self, node: YamlNode, value: Any, parent: YamlNode | None, key: YamlNode | None
    ) -> str:
        """Replace `node` with `value`, keeping its quote style."""
        in_flow = bool(parent and parent.is_flow)
        style = getattr(node.event, "style", None)
        quote_style = style if style in ("'", '"') else None
        inline_text = format_inline(value, in_flow=in_flow, style=quote_style)
        if parent is None or key is None or in_flow:
            prefix = ""
            if key and self.find_colon_end(key, node) is None:
                prefix += ":"
            if node.start == node.end:
                prefix += " "
            return self.splice_text(node.start, self.find_node_end(node), prefix + inline_text)
        indent = self.get_indent(parent)
        after_colon = self.find_colon_end(key, node)
        if after_colon is None:  # The next edit writes the value.
            end = self.find_line_end(key.end)
            return self.splice_text(end, end, self.newline + " " * indent + ":")
        if isinstance(value, dict | list) and value:
            block = self.format_block(value, indent + _INDENT_WIDTH)
            return self.replace_map_value(after_colon, node, "", self.newline + block)
        return self.replace_map_value(after_colon, node, inline_text, "")

    def replace_map_value(
        self, after_colon: int, node: YamlNode, inline_text: str, block_text: str
    ) -> str:
        """Replace `node`, a value in a block map, keeping its comments.

        `inline_text` is written at the offset `after_colon`, and `block_text` below it.
        """
        node_end = self.find_node_end(node)
        key_line_end = self.find_line_end(after_colon)
        is_block_scalar = getattr(node.event, "style", None) in ("|", ">")
        if node_end <= key_line_end and not is_block_scalar:
            if inline_text:
                separator = self.text[after_colon : node.start] or " "
                inline_text = separator + inline_text
            line_suffix = self.text[max(node_end, after_colon) : key_line_end]
            return self.splice_text(
                after_colon, key_line_end, inline_text + line_suffix + block_text
            )
        replacement = " " + inline_text if inline_text else ""
        if comment := re.fullmatch(r"[^\"'#]*?(\s+#.*)", self.text[after_colon:key_line_end]):
            replacement += comment[1]
        end = self.find_line_end(node_end)
        for line in self.list_comment_lines(node, key_line_end, end):
            replacement += self.newline + line.rstrip("\r\n")
        return self.splice_text(after_colon, end, replacement + block_text)

    def append_entries(self, node: YamlNode, added: Any) -> str:
        """Append the entries of `added` to the map or list `node`."""
        if node.is_block:
            end = self.find_line_end(self.find_node_end(node))
            block = self.format_block(added, self.get_indent(node))
            return self.splice_text(end, end, self.newline + block)
        if not node.children and node is self.root:
            return self.splice_text(node.start, node.end, self.format_block(added, 0))
        items = dump_yaml(added, flow=True)[1:-1]
        if not node.children:
            return self.splice_text(node.end - 1, node.end - 1, items)
        end = node.children[-1].end
        return self.splice_text(end, end, ", " + items)

    def delete_entry(self, node: YamlNode, index: int) -> str:
        """Delete entry `index` of the map or list `node`, keeping the comment lines in it."""
        entries = node.list_pairs() if node.kind == "map" else [(item,) for item in node.children]
        if expanded := self.expand_alias(*entries[index]):
            return expanded
        start = self.find_entry_start(node, index)
        value = entries[index][-1]
        if node.is_flow:
            if comma := re.compile(f"({_SPACE_OR_COMMENTS}), *").match(self.text, value.end):
                return self.splice_text(start, comma.end(), comma[1].lstrip(" "))
            if index == 0:
                return self.splice_text(start, value.end, "")
            previous_end = entries[index - 1][-1].end
            between = self.text[previous_end:start].replace(",", "", 1)
            return self.splice_text(previous_end, value.end, between if "#" in between else "")
        line_start = start - self.get_column(start)
        if self.text[line_start:start].strip():  # the entry is on the line of a list item's dash
            return self.splice_text(start, self.find_entry_start(node, index + 1), "")
        end = self.find_line_end(self.find_entry_end(node, index))
        comments = "".join(self.list_comment_lines(value, start, end))
        newline = detect_newline(self.text[end : end + len("\r\n")])
        return self.splice_text(line_start, end + len(newline), comments)

    def find_entry_start(self, node: YamlNode, index: int) -> int:
        """Return the offset of entry `index`: of its `?`, its key, its dash, or its flow item."""
        if node.kind == "list" and node.is_flow:
            return node.children[index].start
        position = self.find_entry_end(node, index - 1) if index else node.start
        first_child = node.children[2 * index if node.kind == "map" else index]
        prefix = _ENTRY_PREFIX.match(self.text, position, first_child.start)
        return prefix.end() if prefix else position

    def find_entry_end(self, node: YamlNode, index: int) -> int:
        """Return the offset after entry `index` of the map or list `node`."""
        if node.kind == "list":
            return self.find_node_end(node.children[index])
        key = node.children[2 * index]
        value = node.children[2 * index + 1]
        # The parser puts the omitted value of `? key` at the next token, maybe lines later.
        if self.find_colon_end(key, value) is None:
            return key.end
        return self.find_node_end(value)

    def find_node_end(self, node: YamlNode) -> int:
        # The end mark of a block collection is after the comments that follow it.
        if not node.is_block:
            return node.end
        entry_count = len(node.children) // 2 if node.kind == "map" else len(node.children)
        return self.find_entry_end(node, entry_count - 1)

    def find_colon_end(self, key: YamlNode, value: YamlNode) -> int | None:
        """Return the offset after the colon between `key` and `value`, or None if there is none."""
        colon = _COLON.match(self.text, key.end, value.start)
        return colon.end() if colon else None

    def get_indent(self, node: YamlNode) -> int:
        """Return the column of the entries of the block collection `node`."""
        return self.get_column(self.find_entry_start(node, 0))

    def list_comment_lines(self, node: YamlNode, start: int, end: int) -> list[str]:
        """Return the comment lines from `start` to `end` that are not inside a scalar of `node`."""
        scalars = [(n.start, n.end) for n in node.walk_nodes() if n.kind == "scalar"]
        return [
            line.group()
            for line in _COMMENT_LINE.finditer(self.text, start, end)
            if not any(first < line.start() < last for first, last in scalars)
        ]

    def format_block(self, data: Any, indent: int) -> str:
        return self.newline.join(" " * indent + line for line in dump_yaml(data).split("\n"))

    def get_column(self, position: int) -> int:
        line_start = max(self.text.rfind(character, 0, position) for character in "\r\n") + 1
        return position - line_start

    def find_line_end(self, position: int) -> int:
        match = _LINE_END.search(self.text, position)
        return match.start() if match else len(self.text)

    def splice_text(self, start: int, end: int, replacement: str) -> str:
        return self.text[:start] + replacement + self.text[end:]
