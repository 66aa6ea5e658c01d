"""Edit a YAML text so that it parses to new data, changing as few bytes as possible.

Each iteration finds the first difference and splices the text there. Repeating until no
difference remains also repairs side effects, such as those on the aliases of an edited anchor.
"""

from collections.abc import Collection
from typing import Any

import yaml

from profman.finding_codes import FindingCode
from profman.findings import KeyPath, ProfmanError, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import Fix, build_fix
from profman.formats import keypath, yamlsections, yamltree
from profman.formats.section_cache import cache_by_content
from profman.formats.text import BOM, detect_newline
from profman.formats.yamlscalars import Dialect
from profman.formats.yamlsplice import YamlSplicer


def rewrite_yaml(
    text: str,
    desired: dict[Any, Any],
    label: str,
    *,
    deduplicate: Collection[KeyPath] = (),
    dialect: Dialect = "current",
) -> str:
    """Return `text`, edited so that it parses to exactly `desired`.

    For each key path in `deduplicate`, only the last occurrence is kept. `label` names the file
    in errors. Raise `ProfmanError` if `text` is invalid or too large, or if no safe edit exists.
    """
    # Node offsets do not count the byte-order mark.
    bom = BOM if text.startswith(BOM) else ""
    body = text.removeprefix(BOM)
    edited = _rewrite_sections(body, desired, dialect)
    if edited is None:
        edited = _rewrite_document(body, desired, label, deduplicate, dialect)
    return bom + edited


def _rewrite_sections(body: str, desired: dict[Any, Any], dialect: Dialect) -> str | None:
    """Edit only the top-level sections that differ, so that a splice reparses just one of them.

    Return None if `body` must be edited as a whole, which is also how an error is reported.
    """
    sections = yamlsections.parse_sections(body, dialect)
    if sections is None:
        return None
    newline = detect_newline(body)
    remaining = dict(desired)
    expected: dict[Any, Any] = {}
    texts = []
    for section in sections:
        values = {name: remaining.pop(name) for name in section.data if name in remaining}
        if section is sections[-1]:
            values |= remaining
        if keypath.is_strictly_equal(section.data, values):
            texts.append(section.text)
            expected |= section.data  # the cached objects, which compare by identity below
            continue
        if detect_newline(section.text) != newline:
            return None
        try:
            texts.append(_rewrite_section(values, section.text, dialect))
        except ProfmanError:
            return None
        expected |= values
    edited = "".join(texts)
    actual = yamlsections.load_sections(edited, dialect)
    if actual is None or actual.keys() != desired.keys():
        return None
    is_exact = all(keypath.is_strictly_equal(actual[name], expected[name]) for name in actual)
    return edited if is_exact else None


@cache_by_content
def _rewrite_section(desired: dict[Any, Any], text: str, dialect: Dialect) -> str:
    return _rewrite_document(text, desired, "", (), dialect)


def _rewrite_document(
    body: str,
    desired: dict[Any, Any],
    label: str,
    deduplicate: Collection[KeyPath],
    dialect: Dialect,
) -> str:
    root = yamltree.parse_tree(body, label, dialect)
    try:
        for _ in range(yamltree.MAX_VALUES):
            edited = YamlSplicer(body, root).apply_next_edit(desired, deduplicate)
            if edited is None or edited == body:
                break
            body = edited
            root = yamltree.parse_tree(body, label, dialect)
        actual = root.data if root else None
        if keypath.is_strictly_equal(actual or {}, desired):
            return body
    except (ProfmanError, yaml.YAMLError) as cause:
        if isinstance(cause, ProfmanError) and cause.code == FindingCode.FILE_TOO_LARGE:
            raise
    message = (
        f"The YAML structure of {label} does not allow this edit without changing other values."
    )
    raise create_error(
        FindingCode.EDIT_UNSAFE,
        message,
        Fix(t"Make the change with `{build_fix(Operation.CONFIG_EDIT)}`."),
    )
