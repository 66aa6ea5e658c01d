"""Serialize data as YAML that every dialect reads back unchanged."""

import re
from typing import Any

import yaml

from profman.formats.yamlscalars import is_ambiguous

_UNLIMITED_WIDTH = 2**30


class _YamlDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Double quotes keep a string on one line, and make it a string in every dialect.
        needs_quotes = re.search("[\n\r\x85\u2028\u2029]", text) or is_ambiguous(text)
        style = '"' if needs_quotes else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_YamlDumper.add_representer(str, _YamlDumper.represent_text)


def dump_yaml(data: Any, *, flow: bool = False, style: str | None = None) -> str:
    """Return `data` as YAML, without aliases, line wrapping or a final newline."""
    text: str = yaml.dump(
        data,
        Dumper=_YamlDumper,
        default_flow_style=flow,
        default_style=style,
        allow_unicode=True,
        sort_keys=False,
        width=_UNLIMITED_WIDTH,
    )
    return text.removesuffix("...\n").removesuffix("\n")


def format_inline(value: Any, *, in_flow: bool, style: str | None = None) -> str:
    """Return `value` on one line, by serializing it as a list item and removing the list syntax."""
    if in_flow or isinstance(value, dict | list):
        return dump_yaml([value], flow=True)[1:-1]
    keeps_quotes = isinstance(value, str) and value.isprintable()
    return dump_yaml([value], style=style if keeps_quotes else None)[2:]
