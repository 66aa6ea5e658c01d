"""Expand compressed files and nested archives in memory, so that an export can scan them."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple
lazy import bz2
lazy import gzip
lazy import lzma
lazy import tarfile
lazy import zipfile
lazy from compression import zstd

MAX_EXPANDED_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 4
MAX_MEMBER_COUNT = 10_000

_SIGNATURES = (
    ("gzip", 0, b"\x1f\x8b"),
    ("bzip2", 4, b"1AY&SY"),
    ("xz", 0, b"\xfd7zXZ\x00"),
    ("xz", 0, b"]\x00\x00"),
    ("zstd", 0, b"\x28\xb5\x2f\xfd"),
    ("zip", 0, b"PK\x03\x04"),
    ("tar", 257, b"ustar\x00"),
    ("tar", 257, b"ustar  \x00"),
    ("7z", 0, b"7z\xbc\xaf\x27\x1c"),
    ("rar", 0, b"Rar!\x1a\x07"),
    ("lz4", 0, b"\x04\x22\x4d\x18"),
    ("lzip", 0, b"LZIP\x01"),
    ("compress", 0, b"\x1f\x9d"),
)
"""The name of each format, and the offset and bytes of its signature."""


class ExpansionError(Exception):
    """The content cannot be expanded completely. The message gives the reason."""


class ExpandedFile(NamedTuple):
    """A file extracted from an archive or a compressed stream."""

    name: str
    """The file's path in the archive. Empty for the content of a compressed stream."""
    content: bytes


def expand_content(content: bytes) -> list[ExpandedFile]:
    """Return the files in `content`, recursively. An uncompressed file has none."""
    expanded: list[ExpandedFile] = []
    remaining_bytes = MAX_EXPANDED_BYTES
    pending = [(content, 0)]
    while pending:
        container, depth = pending.pop()
        format_name = _detect_format(container)
        if format_name is None:
            continue
        if depth == MAX_DEPTH:
            raise ExpansionError(f"nested more than {MAX_DEPTH} levels deep")
        for file in _read_members(format_name, container, remaining_bytes):
            remaining_bytes -= len(file.content)
            expanded.append(file)
            pending.append((file.content, depth + 1))
        if len(expanded) > MAX_MEMBER_COUNT:
            raise ExpansionError(f"more than {MAX_MEMBER_COUNT:,} members")
    return expanded


def _detect_format(content: bytes) -> str | None:
    for format_name, offset, signature in _SIGNATURES:
        if content.startswith(signature, offset):
            return format_name
    return None


def _read_members(format_name: str, content: bytes, max_bytes: int) -> list[ExpandedFile]:
    members = []
    try:
        for name, stream in _open_members(format_name, io.BytesIO(content)):
            data = stream.read(max_bytes + 1)
            max_bytes -= len(data)
            if max_bytes < 0:
                raise ExpansionError(f"over {MAX_EXPANDED_BYTES // 2**20} MiB when expanded")
            members.append(ExpandedFile(name, data))
    except ExpansionError:
        raise
    except Exception as cause:  # each decoder raises its own exception types for invalid input
        raise ExpansionError(f"corrupt or encrypted {format_name} data") from cause
    return members


def _open_members(
    format_name: str, source: io.BytesIO
) -> Iterator[tuple[str, IO[bytes] | io.BufferedIOBase]]:
    match format_name:
        case "gzip":
            yield "", gzip.GzipFile(fileobj=source)
        case "bzip2":
            yield "", bz2.BZ2File(source)
        case "xz":
            with lzma.LZMAFile(source) as xz_stream:
                yield "", xz_stream
        case "zstd":
            yield "", zstd.ZstdFile(source)
        case "zip":
            with zipfile.ZipFile(source) as zip_archive:
                for entry in zip_archive.infolist():
                    yield entry.filename, zip_archive.open(entry)
        case "tar":
            with tarfile.open(fileobj=source, mode="r:") as tar_archive:
                for member in filter(tarfile.TarInfo.isfile, tar_archive):
                    if stream := tar_archive.extractfile(member):
                        yield member.name, stream
        case _:
            raise ExpansionError(f"unsupported format {format_name}")
