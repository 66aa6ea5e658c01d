"""Tests of `profman.pipeline.differences`."""

from pathlib import Path

from profman.hermes.secrets import MASK
from profman.pipeline.differences import diff_profile_snapshots
from profman.profile import Profile
from tests.support import LEGACY_RULES


def list_changes(file, old_content, new_content):
    old, new = (
        Profile("p", Path("p"), LEGACY_RULES, {file: content})
        for content in (old_content, new_content)
    )
    return [(change.key, change.old, change.new) for change in diff_profile_snapshots(old, new)]


def test_diff_reports_removed_and_added_keys_as_none():
    assert list_changes("config.yaml", b"a: 1\n", b"b: 2\n") == [("a", 1, None), ("b", None, 2)]


def test_diff_masks_every_dotenv_value():
    assert list_changes(".env", b"A=1\nB=2\n", b"A=3\nB=2\n") == [(".env A", MASK, MASK)]


def test_diff_ignores_bom_and_whitespace_in_persona():
    assert list_changes("SOUL.md", b"Be brief.", b"\xef\xbb\xbfBe\r\nbrief.\n") == []
