"""Resolve the type and value of a YAML scalar, which depend on the Hermes version."""

import re
from functools import lru_cache
from typing import Any, Literal

import yaml

type Dialect = Literal["current", "legacy", "argument"]
"""How an unquoted scalar is read.

- `current`: as in Hermes 1.0 (ruamel.yaml), where `1e-3` is a float, and `y` and `n` are booleans.
- `legacy`: as in Hermes 0.19 (PyYAML), where all three are strings.
- `argument`: for a command-line value. `1e-3` is a float, but the `n` of `{n: 2}` is a string.
"""

MERGE = object()

_TAG_PREFIX = "tag:yaml.org,2002:"
_PYYAML = yaml.SafeLoader("")
_LETTER_BOOLEANS = {"y": True, "Y": True, "n": False, "N": False}
# The numbers of the `current` dialect, of which PyYAML reads some or all as strings.
_EXTRA_NUMBER = re.compile(
    r"(?P<float>[-+]?\d[\d_]*(?:\.[\d_]*)?[eE][-+]?\d+|\._[\d_]*(?:[eE][-+]\d+)?)"
    r"|(?P<int>[-+]_[0-7_]*)",
    re.ASCII,
)


@lru_cache(maxsize=8192)
def construct_scalar(
    text: str, tag: str | None, implicit: tuple[bool, bool], dialect: Dialect
) -> Any:
    """Return the value of a parser's scalar event, or `MERGE` for the key `<<`."""
    if tag in (None, "!"):
        tag = _resolve_tag(text, implicit, dialect)
    if tag == f"{_TAG_PREFIX}merge":
        return MERGE
    if tag == f"{_TAG_PREFIX}bool" and text in _LETTER_BOOLEANS:
        return _LETTER_BOOLEANS[text]
    if tag not in _PYYAML.yaml_constructors:
        raise ValueError(f"the tag {tag} is not supported")
    return _PYYAML.yaml_constructors[tag](_PYYAML, yaml.ScalarNode(str(tag), text))


def is_ambiguous(text: str) -> bool:
    """Return whether Hermes 1.0 may not read `text` as a string where PyYAML does."""
    return text in _LETTER_BOOLEANS or bool(_EXTRA_NUMBER.fullmatch(text))


def _resolve_tag(text: str, implicit: tuple[bool, bool], dialect: Dialect) -> str:
    is_plain = implicit[0]
    if is_plain and dialect == "current" and text in _LETTER_BOOLEANS:
        return f"{_TAG_PREFIX}bool"
    if is_plain and dialect != "legacy" and (number := _EXTRA_NUMBER.fullmatch(text)):
        return f"{_TAG_PREFIX}{number.lastgroup}"
    return str(_PYYAML.resolve(yaml.ScalarNode, text, implicit))
