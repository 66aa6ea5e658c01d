"""Tests of `profman.archives.compression`."""

import bz2
import gzip
import lzma
from compression import zstd

import pytest

from profman.archives.compression import MAX_DEPTH, ExpansionError, expand_content


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd])
def test_expand_content_decompresses_stream(codec):
    assert expand_content(codec.compress(b"text")) == [("", b"text")]


def test_expand_content_limits_nesting_depth():
    content = b"text"
    for _ in range(MAX_DEPTH):
        content = gzip.compress(content)
    assert expand_content(content)[-1].content == b"text"
    with pytest.raises(ExpansionError, match="nested"):
        expand_content(gzip.compress(content))


def test_expand_content_limits_expanded_size(monkeypatch):
    monkeypatch.setattr("profman.archives.compression.MAX_EXPANDED_BYTES", 100)
    assert expand_content(gzip.compress(b"a" * 100)) == [("", b"a" * 100)]
    with pytest.raises(ExpansionError, match="when expanded"):
        expand_content(gzip.compress(b"a" * 101))


@pytest.mark.parametrize(
    ("content", "reason"),
    [(gzip.compress(b"text")[:-4], "corrupt"), (b"Rar!\x1a\x07", "unsupported format rar")],
    ids=["truncated", "rar"],
)
def test_expand_content_rejects_unreadable_content(content, reason):
    with pytest.raises(ExpansionError, match=reason):
        expand_content(content)
