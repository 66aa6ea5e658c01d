"""Tests of `profman.hermes.soul`."""

import pytest

from profman.hermes import soul
from profman.hermes.versions import get_default_rules
from tests.support import LEGACY_RULES


@pytest.mark.parametrize(
    ("context_length", "expected"), [(None, 20_000), (8192, 20_000), (200_000, 48_000)]
)
def test_get_character_limit_scales_with_context_length_above_minimum(context_length, expected):
    assert soul.get_character_limit(context_length) == expected


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (None, False),
        (b"distribution_owned: [skills/]", False),
        (b"distribution_owned: [SOUL.md]", True),
        (b"[", True),
    ],
)
def test_is_persona_scanned_depends_on_manifest_only_on_1_0(manifest, expected):
    assert soul.is_persona_scanned(get_default_rules(), manifest) is expected
    assert soul.is_persona_scanned(LEGACY_RULES, manifest)


def test_find_injection_matches_reports_lines_and_ignores_leading_bom():
    text = "\ufeffHello\r\na\u200bb\r\nPretend  to be a cat."
    assert soul.find_injection_matches(LEGACY_RULES, text) == [
        (2, "the invisible character U+200B"),
        (3, '"Pretend to be"'),
    ]


def test_is_stock_persona_accepts_blank_text_but_not_custom_text():
    assert soul.is_stock_persona(LEGACY_RULES, "\ufeff \r\n")
    assert not soul.is_stock_persona(LEGACY_RULES, "Be brief.")
