"""Tests of `profman.hermes.layout`."""

import pytest

from profman.hermes.layout import get_memory_provider, normalize_profile_name
from tests.support import assert_rejected


@pytest.mark.parametrize(("name", "expected"), [(" Dr_Kwon ", "dr_kwon"), ("a" * 64, "a" * 64)])
def test_normalize_profile_name_strips_and_lowercases(name, expected):
    assert normalize_profile_name(name) == expected


@pytest.mark.parametrize("name", ["", "Default", "-a", "a/b", "a" * 65])
def test_normalize_profile_name_rejects_reserved_or_malformed_name(name):
    with assert_rejected("name-invalid"):
        normalize_profile_name(name)


@pytest.mark.parametrize(
    ("name", "expected"), [(" mem0 ", "mem0"), ("..", ""), ("a/b", ""), (None, "")]
)
def test_get_memory_provider_returns_only_safe_file_name(name, expected):
    assert get_memory_provider({"memory": {"provider": name}}) == expected
