"""Tests of `profman.store.probe_cache_file`."""

import pytest

from profman.store.probe_cache_file import read_probe_cache, write_probe_cache


def test_write_probe_cache_replaces_previous_entries(root):
    write_probe_cache(root, {"a": 1})
    write_probe_cache(root, {"b": [2]})
    assert read_probe_cache(root) == {"b": [2]}


def test_write_probe_cache_does_not_create_private_directory(root):
    root.private_directory.rmdir()
    write_probe_cache(root, {"a": 1})
    assert not root.private_directory.exists()


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1}', '{"format": 2, "proofs": {"a": 1}}'])
def test_read_probe_cache_ignores_invalid_or_newer_file(root, text):
    (root.private_directory / "proofs.json").write_text(text)
    assert read_probe_cache(root) == {}
