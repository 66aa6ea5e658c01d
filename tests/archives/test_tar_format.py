"""Tests of `profman.archives.tar_format`."""

import tarfile
from pathlib import Path

import pytest

from profman.archives import tar_format
from tests.helpers.archives import create_archive
from tests.support import assert_rejected, get_finding_text


@pytest.mark.parametrize(
    ("member", "code"),
    [
        (("p/../escape", "x"), "archive-invalid"),
        (("/escape", "x"), "archive-invalid"),
        (("p\\..\\escape", "x"), "archive-invalid"),
        (("p/link", "..", tarfile.SYMTYPE), "archive-invalid"),
        (("p/link", "../other", tarfile.LNKTYPE), "archive-invalid"),
        (("second/config.yaml", ""), "archive-invalid"),
        (("p/big", "x" * 5000), "file-too-large"),
        (("p/config.yaml", "a: ["), "file-unparsable"),
    ],
)
def test_import_rejects_unsafe_member(offline, home, monkeypatch, member, code):
    monkeypatch.setattr(tar_format, "MAX_BYTES", 4000)
    with assert_rejected(code, home):
        offline.import_archive(create_archive(("p/config.yaml", ""), member))


def test_import_rejects_truncated_archive(offline):
    Path("in.tar.gz").write_bytes(Path(create_archive(("p/config.yaml", "x: 1"))).read_bytes()[:60])
    with assert_rejected("archive-invalid"):
        offline.import_archive("in.tar.gz")


@pytest.mark.parametrize(
    "link",
    [
        pytest.param(("p/skills/b", "a", tarfile.SYMTYPE), id="directory"),
        pytest.param(("p/skills/b/x.md", "../a/x.md", tarfile.SYMTYPE), id="file"),
        pytest.param(("p/skills/b/x.md", "p/skills/a/x.md", tarfile.LNKTYPE), id="hard"),
        pytest.param(
            ("p/skills/b", "/h/.hermes/profiles/p/skills/a", tarfile.SYMTYPE), id="absolute"
        ),
    ],
)
def test_import_resolves_link_inside_profile(offline, home, link):
    offline.import_archive(
        create_archive(("p/config.yaml", ""), link, ("p/skills/a/x.md", "shared"))
    )
    assert home.read_file("p", "skills/b/x.md") == "shared"


def test_import_reports_broken_links(offline):
    links = [
        ("p/skills/a", "b"),
        ("p/skills/b", "a"),
        ("p/skills/up", "."),
        ("p/skills/e", "../.env"),
    ]
    result = offline.import_archive(
        create_archive(("p/config.yaml", ""), *((*link, tarfile.SYMTYPE) for link in links))
    )
    assert "skills/a, skills/b, skills/up, skills/e" in get_finding_text(result, "link-broken")
