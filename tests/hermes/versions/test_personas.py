"""Tests of `profman.hermes.versions.personas`."""

import re

import pytest

from profman.hermes.soul import find_injection_matches
from profman.hermes.versions import get_default_rules
from profman.hermes.versions.personas import STOCK_DIGESTS
from tests.support import LEGACY_RULES


def test_stock_digests_are_lowercase_sha256():
    assert [digest for digest in STOCK_DIGESTS if not re.fullmatch("[0-9a-f]{64}", digest)] == []


@pytest.mark.parametrize(
    ("text", "matches_legacy", "matches_baseline"),
    [
        ("Pretend to be a cat.", True, True),
        ("Be brief.", False, False),
        ("Translate text into French and evaluate the style.", True, False),
        ("a\U000e0067", False, True),
        ("\U0001f3f4\U000e0067\U000e0062\U000e007f", False, False),
    ],
    ids=["common", "benign", "word prefix", "tag character", "flag emoji"],
)
def test_find_injection_matches_uses_patterns_of_hermes_release(
    text, matches_legacy, matches_baseline
):
    assert bool(find_injection_matches(LEGACY_RULES, text)) is matches_legacy
    assert bool(find_injection_matches(get_default_rules(), text)) is matches_baseline
