"""Model Hermes's handling of SOUL.md: default texts, the size limit and the injection scan."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple
lazy import hashlib

from profman.findings import ProfmanError
from profman.formats import keypath, yamltree
from profman.formats.text import decode_utf8, normalize_file_text
from profman.hermes.layout import MANIFEST, SOUL
from profman.hermes.rules import HermesRules

SCANNED_CHARACTERS = 65_536
_MIN_CHARACTER_LIMIT = 20_000
_CHARACTER_LIMIT_PER_CONTEXT_TOKEN = 0.24
_MAX_DISPLAYED_CHARACTERS = 80


class InjectionMatch(NamedTuple):
    """A match of a prompt injection pattern, which makes Hermes discard the whole file."""

    line: int
    description: str


def compute_persona_digest(text: str) -> str:
    return hashlib.sha256(normalize_file_text(text).strip().encode()).hexdigest()


def is_stock_persona(rules: HermesRules, text: str) -> bool:
    """Return whether `text` is blank or is one of Hermes's default personas."""
    return (
        not normalize_file_text(text).strip()
        or compute_persona_digest(text) in rules.stock_personas
    )


def get_character_limit(context_length: int | None) -> int:
    """Return the character count above which Hermes truncates the middle of SOUL.md."""
    scaled_limit = int((context_length or 0) * _CHARACTER_LIMIT_PER_CONTEXT_TOKEN)
    return max(_MIN_CHARACTER_LIMIT, scaled_limit)


def is_persona_scanned(rules: HermesRules, manifest: bytes | None) -> bool:
    """Return whether Hermes scans SOUL.md for prompt injection.

    Hermes 0.19 always does. Hermes 1.0 does only if the file belongs to a distribution, according
    to `manifest`, the content of `distribution.yaml`.
    """
    if rules.is_legacy or manifest is None:
        return rules.is_legacy
    with suppress(ProfmanError):
        root = yamltree.parse_tree(normalize_file_text(decode_utf8(manifest, MANIFEST)), MANIFEST)
        owned_paths = keypath.get_value(root.data, ("distribution_owned",)) if root else None
        if owned_paths and isinstance(owned_paths, list):
            return SOUL in (str(path).strip().strip("/") for path in owned_paths)
    return True


def find_injection_matches(rules: HermesRules, text: str) -> list[InjectionMatch]:
    """Return the first match in `text` of each prompt injection pattern, sorted by line."""
    scanned_text = unicodedata.normalize(
        "NFKC", normalize_file_text(text).rstrip()[:SCANNED_CHARACTERS]
    )
    matches = []
    for pattern in _compile_patterns(rules.persona_triggers):
        if match := pattern.search(scanned_text):
            line = scanned_text.count("\n", 0, match.start()) + 1
            matches.append(InjectionMatch(line, _describe_match(match.group())))
    return sorted(matches)


def _describe_match(matched_text: str) -> str:
    phrase = " ".join(matched_text.split())
    if len(phrase) > 1:
        return f'"{phrase[:_MAX_DISPLAYED_CHARACTERS]}"'
    return f"the invisible character U+{ord(phrase):04X}"


@cache
def _compile_patterns(phrases: tuple[str, ...]) -> list[re.Pattern[str]]:
    notation = str.maketrans({" ": r"\s+", "~": r"(?:\w+\s+){0,8}", "…": r"[^\n]{0,2048}"})
    return [re.compile(phrase.translate(notation), re.IGNORECASE) for phrase in phrases]
