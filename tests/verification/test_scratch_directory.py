"""Tests of `profman.verification.scratch_directory`."""

import os

from profman.verification import scratch_directory
from tests.support import posix_only

pytestmark = posix_only


def test_save_leaves_no_process_or_scratch_directory(pm, fake_hermes, liam):
    result = pm.set_route("liam", temperature=0.5)
    assert result.verified[-1].endswith("sends what `show` reports for liam: main")
    assert fake_hermes.count_calls("gateway") == 1
    assert fake_hermes.list_leftovers() == []


def test_concurrent_run_keeps_scratch_directory_of_running_command(
    offline, fake_hermes, hanging_command
):
    before = fake_hermes.list_leftovers()
    assert offline.check("liam", rehearse=True).verified
    assert fake_hermes.list_leftovers() == before


def test_scratch_directory_without_owner_is_purged_only_after_expiry(fake_hermes, tmp_path):
    recent = fake_hermes.scratch_parent / "profman-rehearsal-recent"
    old = fake_hermes.scratch_parent / "profman-rehearsal-old"
    unrelated = fake_hermes.scratch_parent / "unrelated"
    link = fake_hermes.scratch_parent / "profman-rehearsal-link"
    for directory in (recent, old, unrelated):
        directory.mkdir()
    link.symlink_to(unrelated)
    for directory in (old, unrelated):
        os.utime(directory, (0, 0))
    scratch_directory.remove_abandoned_directories()
    assert set(fake_hermes.scratch_parent.iterdir()) == {recent, unrelated, link}
