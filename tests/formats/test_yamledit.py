"""`rewrite` produces the expected data and changes no unrelated line."""

import difflib
import random
import re
from dataclasses import replace

import pytest
import yaml

from profman.formats import keypath, yamledit, yamltree

VALUES = [
    *(
        0,
        7,
        1.5,
        True,
        None,
        "",
        "off",
        "no",
        "010",
        "1:30",
        "y",
        "a: b",
        "# hash",
        " pad ",
        "it's",
    ),
    *("naïve 🤙", "two\nlines\n", "*star", "${VAR}", "[x]", "http://h:1/v1", "\x1b[31m", "\u2028"),
    *([], ["a", "off"], {}, {"deep": {"er": [1, {"x": "y"}]}}),
]
SCALARS = [
    "1",
    "plain words",
    "'single'",
    '"dou\\"ble"',
    "é漢🤙",
    "",
    "~",
    "off",
    "[]",
    "{}",
    "!!str 5",
]


class RandomDocument:
    """A random YAML document with comments, anchors and mixed styles, in `text`."""

    def __init__(self, rng, has_explicit_keys=False):
        self.has_explicit_keys = has_explicit_keys
        self.rng, self.count, self.maps, self.anchors = rng, 0, [], []
        text = "\n".join(
            rng.choice([[], ["# top"], ["---"]]) + self.generate_mapping(0, 0)
        ) + rng.choice(["\n", "", "\n# end\n"])
        self.text = rng.choice(["", "", "\ufeff"]) + text.replace(
            "\n", rng.choice(["\n", "\n", "\r\n"])
        )

    def generate_key(self):
        self.count += 1
        return self.rng.choice(["k{}", "clé{}", '"m3.1:{}b"']).format(self.count)

    def generate_comment(self):
        self.count += 1
        return self.rng.choice(["", "", f"  # note {self.count}"])

    def generate_mapping(self, indent, depth):
        padding, lines = " " * indent, []
        if self.maps and self.rng.random() < 0.2:
            lines.append(f"{padding}<<: *{self.rng.choice(self.maps)}")
        for _ in range(self.rng.randint(1, 4)):
            lines += self.rng.choice([[], [], [""], [f"{padding}# about {self.count}"]])
            if self.has_explicit_keys and self.rng.random() < 0.4:
                lines.append(f"{padding}? {self.generate_key()}{self.generate_comment()}")
                if self.rng.random() < 0.5:
                    lines += self.generate_entry(f"{padding}:", indent, depth)
            else:
                lines += self.generate_entry(f"{padding}{self.generate_key()}:", indent, depth)
        return lines

    def generate_entry(self, head, indent, depth):
        rng, inner = self.rng, indent + self.rng.choice([2, 4])
        kinds = ["scalar"] * 4 + ["flow", "text", "alias"]
        if depth < 3:
            kinds += ["map", "map", "list", "records"]
        kind = rng.choice(kinds)
        if kind == "map":
            self.count += 1
            anchor = rng.choice(["", f"a{self.count}"])
            lines = [
                head + (anchor and f" &{anchor}") + self.generate_comment(),
                *self.generate_mapping(inner, depth + 1),
            ]
            if anchor:
                self.maps.append(anchor)
                self.anchors.append(anchor)
            return lines
        if kind == "list":
            padding = " " * rng.choice([indent, inner])
            return [
                head,
                *(
                    f"{padding}- {rng.choice(SCALARS)}{self.generate_comment()}"
                    for _ in range(rng.randint(1, 3))
                ),
            ]
        if kind == "records":
            padding = " " * inner
            return [
                head,
                *(
                    f"{padding}- {self.generate_key()}: 1\n{padding}  {self.generate_key()}: x{self.generate_comment()}"
                    for _ in range(2)
                ),
            ]
        if kind == "flow":
            return [
                head
                + rng.choice(
                    [
                        " {a: 1, b: [x, z]}",
                        " [1, 'two', {c: 3}]",
                        f" [\n{' ' * inner}p,\n{' ' * inner}q,\n{' ' * inner}]",
                    ]
                )
                + self.generate_comment()
            ]
        if kind == "text":
            return [
                f"{head} {rng.choice(['|', '>', '|-', '|+'])}",
                f"{' ' * inner}first",
                f"{' ' * inner}# no comment",
            ]
        if kind == "alias" and self.anchors:
            return [f"{head} *{rng.choice(self.anchors)}{self.generate_comment()}"]
        if rng.random() < 0.1:
            self.count += 1
            self.anchors.append(f"s{self.count}")
            return [f"{head} &s{self.count} shared"]
        return [f"{head} {rng.choice(SCALARS)}".rstrip() + self.generate_comment()]


def apply_random_edit(rng, data):
    """Mutate `data`, and return the key path that was changed."""
    leaf = rng.choice([path for path, _ in keypath.list_leaves(data)] or [("only",)])
    path = leaf[: rng.randint(1, len(leaf))] if rng.random() < 0.3 else leaf
    parent, action = keypath.get_value(data, path[:-1]), rng.choice(["set", "set", "add", "remove"])
    if action == "remove" and data:
        del parent[path[-1]]
        return path
    if action == "add":
        path = (*path[:-1], len(parent) if isinstance(parent, list) else "new.key")
    keypath.set_value(data, path, keypath.copy_data(rng.choice(VALUES)))
    return path


def find_line_range(text, path):
    """Return the range of lines of `text` that contain `path`, according to PyYAML."""
    node, first = yaml.compose(text.lstrip("\ufeff"), yaml.SafeLoader), 0
    for part in path:
        if node.flow_style:
            break
        if isinstance(node, yaml.SequenceNode):
            matches = [(item, item) for item in node.value[part : part + 1]]
        else:
            matches = [(key, value) for key, value in node.value if key.value == str(part)]
        if not matches:
            return range(0)
        first, node = matches[-1][0].start_mark.line, matches[-1][1]
    return range(first, node.end_mark.line + 1)


def assert_minimal_edit(before, after, path, expected):
    assert keypath.is_strictly_equal(yaml.safe_load(after) or {}, expected)
    assert after.startswith("\ufeff") == before.startswith("\ufeff")
    if "\r\n" in before:
        assert not re.search(r"(?<!\r)\n", after)
    stripped_lines = [line.strip() for line in after.lstrip("\ufeff").splitlines()]
    assert all(
        comment in stripped_lines
        for comment in re.findall(r"# (?:about \d+|top|end)(?=\r?\n)", before)
    )
    is_parent_rewritten = (
        not keypath.get_value(expected, path[:-1])
        or len(keypath.get_value(expected, path[:-1])) == 1
    )
    if "&" in before and "*" in before:
        return  # aliases of an edited anchor may be expanded to preserve their values
    old, allowed = (
        before.lstrip("\ufeff").splitlines(),
        find_line_range(before, path[:-1] if is_parent_rewritten and path[1:] else path),
    )
    remaining_lines = iter(after.lstrip("\ufeff").splitlines())
    shares_dash = len(path) > 1 and type(path[-2]) is int
    outside = [
        line
        for n, line in enumerate(old)
        if n not in allowed and not (shares_dash and n - 1 in allowed)
    ]
    # A block scalar that ends the file, or keeps its blank lines, changes meaning when a line follows.
    if not re.search(r"\|\+|# no comment\Z", before):
        assert all(line in remaining_lines for line in outside), "".join(
            difflib.unified_diff(before.splitlines(True), after.splitlines(True))
        )


@pytest.mark.parametrize("seed", range(50))
def test_rewrite_changes_only_edited_lines_of_generated_yaml(seed):
    rng = random.Random(seed)
    for _ in range(25):
        before = RandomDocument(rng, has_explicit_keys=seed >= 40).text
        assert keypath.is_strictly_equal(yamltree.load_yaml(before, "file"), yaml.safe_load(before))
        expected = keypath.copy_data(yaml.safe_load(before))
        path = apply_random_edit(rng, expected)
        assert_minimal_edit(before, yamledit.rewrite_yaml(before, expected, "file"), path, expected)


def edit_and_undo(home, offline, rng, before):
    home.create_profile("p", before)
    expected = keypath.copy_data(yaml.safe_load(before))
    path = rng.choice([path for path, _ in keypath.list_leaves(expected) if path[0] != "model"])
    keypath.set_value(expected, path, value := rng.choice([7, False, [1.5]]))
    if replace(offline, force=True).set_config("p", keypath.format_key_path(path), value).saved:
        assert_minimal_edit(before, home.read_file("p"), path, expected)
        offline.undo("p")
    assert home.read_file("p") == before


def test_undo_restores_generated_yaml_byte_for_byte(home, offline):
    rng = random.Random(1)
    for _ in range(40):
        edit_and_undo(home, offline, rng, RandomDocument(rng).text)


def test_rewrite_changes_only_edited_lines_of_published_config(published, home, offline):
    rng, before = random.Random(published.name), published.read_bytes().decode()
    data = yaml.load(before, yamltree.Loader)
    for _ in range(12):
        expected = keypath.copy_data(data)
        path = apply_random_edit(rng, expected)
        assert_minimal_edit(before, yamledit.rewrite_yaml(before, expected, "file"), path, expected)
    edit_and_undo(home, offline, rng, before)


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ("a: 1  # why\nb: 2\n", "a", 3, "a: 3  # why\nb: 2\n"),
        ('a: "x"\n', "a", "y z", 'a: "y z"\n'),
        ("a: 1\na: 2\n", "a", 3, "a: 1\na: 3\n"),
        ("a:\n  b: 1\n\n# next\nc: 2", "a.d", 4, "a:\n  b: 1\n  d: 4\n\n# next\nc: 2"),
        ("# only a comment", "a.b", 1, "# only a comment\na:\n  b: 1\n"),
        ("a: {}  # none\n", "a.b", 1, "a:  # none\n  b: 1\n"),
        ("a: &x\n  m: 1\nb: *x\n", "b.m", 2, "a: &x\n  m: 1\nb: {<<: *x, m: 2}\n"),
        ("a: &x\n  m: 1\nb:\n  <<: *x\n", "a.m", 2, "a: &x\n  m: 2\nb:\n  <<: *x\n  m: 1\n"),
    ],
)
def test_rewrite_preserves_comments_quotes_and_anchors(before, key, value, after):
    expected = keypath.copy_data(yaml.safe_load(before) or {})
    keypath.set_value(expected, keypath.parse_key_path(key), value)
    assert yamledit.rewrite_yaml(before, expected, "file") == after


@pytest.mark.parametrize(
    ("before", "desired", "after"),
    [
        ("a: 1\nb: 2\n# end\n", {"c": 3, "a": 1, "b": 2}, "a: 1\nb: 2\nc: 3\n# end\n"),
        ("a: 1\n# b\nb: 2\n", {"b": 2}, "# b\nb: 2\n"),
        ("a: 1\nb: 2\n", {"a": True, "c": 3}, "a: true\nc: 3\n"),
        ("a: 1\r\nb: 2", {"a": 1, "b": {"c": 3}}, "a: 1\r\nb:\r\n  c: 3"),
    ],
    ids=["added", "removed", "last replaced", "no final newline"],
)
def test_rewrite_edits_top_level_sections(before, desired, after):
    assert yamledit.rewrite_yaml(before, desired, "config.yaml") == after
