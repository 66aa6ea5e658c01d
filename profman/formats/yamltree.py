"""Read YAML as Hermes does (YAML 1.1), recording the offset of each value in the text.

The tree is built from parser events. PyYAML's composer loses the position of an alias, and
recurses before any limit can be applied.
"""

import gc
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import yaml
from yaml import events

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath
from profman.formats.text import BOM
from profman.formats.yamlscalars import MERGE, Dialect, construct_scalar

MAX_DEPTH = 50
MAX_VALUES = 100_000

Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BLOCK_STYLES = ("|", ">")
_STREAM_START = events.StreamStartEvent(end_mark=yaml.Mark("", 0, 0, 0, None, 0))
_PARSE_ERRORS = (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError)


class YamlNode:
    """A YAML value and its offsets in the text. A map's children alternate key and value."""

    __slots__ = (
        "child_values",
        "data",
        "end",
        "event",
        "has_duplicates",
        "kind",
        "raw_children",
    )

    def __init__(self, kind: str, event: Any, data: Any = None) -> None:
        self.kind = kind
        self.event = event
        self.data = data
        self.end: int = event.end_mark.index
        self.has_duplicates = False
        # Most scalars are never edited, so they stay bare events until `children` is read.
        self.raw_children: list[Any] = []
        self.child_values: list[Any] = []

    @property
    def children(self) -> list[YamlNode]:
        if self.child_values:
            pairs = zip(self.raw_children, self.child_values, strict=True)
            self.raw_children = [
                child if type(child) is YamlNode else YamlNode("scalar", child, value)
                for child, value in pairs
            ]
            self.child_values = []
        return self.raw_children

    @property
    def start(self) -> int:
        return int(self.event.start_mark.index)

    @property
    def line(self) -> int:
        return int(self.event.start_mark.line) + 1

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    @property
    def is_block(self) -> bool:
        return self.kind in ("map", "list") and not self.is_flow

    def list_pairs(self) -> list[tuple[YamlNode, YamlNode]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def walk_nodes(self) -> Iterator[YamlNode]:
        yield self
        for child in self.children:
            yield from child.walk_nodes()


def parse_tree(text: str, label: str, dialect: Dialect = "current") -> YamlNode | None:
    """Return the root node of `text`, or None if it contains no document.

    A leading byte-order mark is ignored, and node offsets do not count it. Trees are cached, since
    an edit parses the same text several times, and must not be modified. Raise `ProfmanError`,
    naming the file as `label`, if `text` is invalid or exceeds `MAX_DEPTH` or `MAX_VALUES`.
    """
    return _parse_cached(text.removeprefix(BOM), label, dialect)


@lru_cache(maxsize=2)
def _parse_cached(text: str, label: str, dialect: Dialect) -> YamlNode | None:
    return TreeBuilder(text, label, dialect).build_tree()


class TreeBuilder:
    """Builds the tree of one text, without a cache."""

    def __init__(self, text: str, label: str, dialect: Dialect) -> None:
        self.text = text
        self.label = label
        self.value_count = 0
        self.dialect = dialect
        self.event: Any = None
        self.parent = YamlNode("document", _STREAM_START)
        self.stack: list[tuple[YamlNode, int]] = []
        self.anchors: dict[str, tuple[YamlNode, int]] = {}
        self.has_document_marker = False

    def build_tree(self) -> YamlNode | None:
        """Return the root node, or raise `ProfmanError`, as `parse_tree` does."""
        # A tree has no cycles, and scanning it as it grows makes a large parse several times slower.
        was_gc_enabled = gc.isenabled()
        gc.disable()
        try:
            return self._read_events()
        except _PARSE_ERRORS as cause:
            raise _create_parse_error(self.label, self.text, cause, self.event) from None
        finally:
            if was_gc_enabled:
                gc.enable()

    def _read_events(self) -> YamlNode | None:
        # Local variables are faster than attributes in this loop.
        parent = self.parent
        scalar_event = events.ScalarEvent
        for event in iter(Loader(self.text).get_event, None):
            self.event = event
            self.value_count += 1
            if self.value_count > MAX_VALUES:
                raise _create_limit_error(self.label, f"expands to more than {MAX_VALUES:,} values")
            if (
                type(event) is scalar_event
                and not event.anchor
                and event.style not in _BLOCK_STYLES
            ):
                parent.raw_children.append(event)
                value = construct_scalar(event.value, event.tag, event.implicit, self.dialect)
                parent.child_values.append(value)
            else:
                self._handle_event(event, type(event))
                parent = self.parent
        return self.parent.children[0] if self.parent.raw_children else None

    def _handle_event(self, event: Any, kind: type) -> None:
        if kind is events.ScalarEvent:
            value = construct_scalar(event.value, event.tag, event.implicit, self.dialect)
            node = YamlNode("scalar", event, value)
            source = self.text[node.start : node.end].rstrip(" \r\n")
            node.end = node.start + len(source)
            self._add_node(node, 1)
        elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
            self.stack.append((self.parent, self.value_count - 1))
            self.parent = YamlNode("map" if kind is events.MappingStartEvent else "list", event)
            if len(self.stack) > MAX_DEPTH:
                raise _create_depth_error(self.label)
        elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
            node = self.parent
            self.parent, initial_count = self.stack.pop()
            _finish_collection(node, event)
            self.parent.has_duplicates |= node.has_duplicates
            self._add_node(node, self.value_count - initial_count)
        elif kind is events.AliasEvent:
            if event.anchor not in self.anchors:
                raise ValueError(
                    "an alias refers to an undefined or enclosing anchor; quote text that starts with *"
                )
            target, size = self.anchors[event.anchor]
            self.value_count += size
            if len(self.stack) + _measure_depth(target.data) > MAX_DEPTH:
                raise _create_depth_error(self.label)
            self._add_node(YamlNode("alias", event, target.data), size)
        elif kind is events.DocumentStartEvent and self.parent.raw_children:
            raise ValueError("a second document starts here")
        elif kind is events.DocumentStartEvent or kind is events.DocumentEndEvent:
            self.has_document_marker |= bool(event.explicit)

    def _add_node(self, node: YamlNode, size: int) -> None:
        self.parent.raw_children.append(node)
        self.parent.child_values.append(node.data)
        anchor = node.event.anchor
        if anchor and node.kind != "alias":
            if anchor in self.anchors:
                raise ValueError(f"the anchor &{anchor} is defined twice")
            self.anchors[anchor] = node, size


def load_yaml(text: str, label: str, dialect: Dialect = "current") -> Any:
    """Return a modifiable copy of the data in `text`, or None if it contains no document."""
    root = parse_tree(text, label, dialect)
    return keypath.copy_data(root.data) if root else None


def find_line_number(node: YamlNode, path: KeyPath) -> int:
    """Return the line number of `path` under `node`, or of its nearest ancestor in the text."""
    line = node.line
    for part in path:
        if node.kind == "map":
            pairs_by_name = {key.data: (key, value) for key, value in node.list_pairs()}
            if part not in pairs_by_name:
                break
            key, node = pairs_by_name[part]
            line = key.line
        elif node.kind == "list":
            node = node.children[part]
            line = node.line
        else:
            break
    return line


def find_shadowed_keys(
    node: YamlNode, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, YamlNode, int]]:
    """Yield the path, parent map and pair index of each key that a later duplicate overrides."""
    if not node.has_duplicates:
        return
    children: Iterable[tuple[Any, YamlNode]] = enumerate(node.children)
    if node.kind == "map":
        names = [key.data for key in node.children[::2]]
        last_indexes = {name: index for index, name in enumerate(names)}
        for index, name in enumerate(names):
            if last_indexes[name] != index and name is not MERGE:
                yield (*path, name), node, index
        children = zip(names, node.children[1::2], strict=True)
    for name, child in children:
        yield from find_shadowed_keys(child, (*path, name))


def _finish_collection(node: YamlNode, event: Any) -> None:
    """Set the end offset and the data of the map or list `node`, at its end `event`."""
    node.end = event.end_mark.index
    if node.event.tag not in (None, "tag:yaml.org,2002:map", "tag:yaml.org,2002:seq"):
        raise ValueError(f"the tag {node.event.tag} is not supported")
    values = node.child_values
    if node.kind == "list":
        node.data = values
        return
    try:
        node.data = dict(zip(values[::2], values[1::2], strict=True))
    except TypeError:
        raise ValueError("a key is a map or a list; quote text that starts with { or [") from None
    node.has_duplicates |= 2 * len(node.data) < len(values)
    if MERGE in node.data:
        merged = _collect_merged_keys(node)
        del node.data[MERGE]
        node.data = merged | node.data


def _collect_merged_keys(node: YamlNode) -> dict[Any, Any]:
    """Return the entries that the map `node` inherits through `<<`. The first of a list wins."""
    merged: dict[Any, Any] = {}
    for key, value in node.list_pairs():
        if key.data is not MERGE:
            continue
        sources = value.data if isinstance(value.data, list) else [value.data]
        for source in reversed(sources):
            if not isinstance(source, dict):
                raise ValueError("only maps can be merged with <<")
            merged.update(source)
    return merged


def _measure_depth(data: Any) -> int:
    if not isinstance(data, dict | list):
        return 0
    children = data.values() if isinstance(data, dict) else data
    return 1 + max(map(_measure_depth, children), default=0)


def _create_depth_error(label: str) -> ProfmanError:
    return _create_limit_error(label, f"is nested more than {MAX_DEPTH} levels deep")


def _create_limit_error(label: str, reason: str) -> ProfmanError:
    return create_error(FindingCode.FILE_TOO_LARGE, f"{label} {reason}.", "Simplify the file.")


def _create_parse_error(label: str, text: str, cause: Exception, event: Any) -> ProfmanError:
    """Describe `cause` without PyYAML's message, which quotes a line that may contain a secret."""
    if isinstance(cause, yaml.MarkedYAMLError) and cause.problem_mark:
        line = cause.problem_mark.line + 1
        problem = str(cause.problem)
        if "nesting depth" in problem:  # the scanner's limit, reached during lookahead
            return _create_depth_error(label)
        context_mark = cause.context_mark
        if context_mark and cause.problem_mark.index >= len(text.rstrip()):
            line = context_mark.line + 1  # at the end of the file, report the unclosed construct
        elif context_mark and context_mark.line + 1 != line:
            problem += f" ({cause.context} from line {context_mark.line + 1})"
        if "\t" in "".join(text.splitlines()[line - 1 : line]):
            problem += "; indent with spaces, not tabs"
    elif isinstance(cause, yaml.reader.ReaderError):
        line = text.count("\n", 0, cause.position) + 1
        problem = str(cause.reason)
    else:
        line = event.start_mark.line + 1 if event else 1
        problem = str(cause)
    message = f"{label}, line {line}: {problem}."
    fix = Fix(t"Correct that line, in an editor or with `{build_fix(Operation.CONFIG_EDIT)}`.")
    return create_error(FindingCode.FILE_UNPARSABLE, message, fix)
