"""Identification of the release and build of an installation."""

import pytest
from pytest import param

from profman.hermes.versions.releases import BASELINE_COMMIT
from profman.store import installation
from tests.fake_checkout import (
    LATER_CONFIG,
    create_stamp,
    write_files,
)

OTHER_COMMIT = "a" * 40


NO_STAMP = {"install-stamp.json": "{"}
ON_BRANCH = {".git/HEAD": "ref: refs/heads/main\n"}
NEWER = "a build newer than Hermes 1.0.7"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        param({}, "Hermes 1.0.7.", id="release"),
        param({".git/HEAD": BASELINE_COMMIT}, "Hermes 1.0.7.", id="HEAD at the stamp"),
        param(NO_STAMP | {".git/HEAD": BASELINE_COMMIT}, "Hermes 1.0.7.", id="no stamp, release"),
        param(create_stamp(distance=3), NEWER, id="distance"),
        param(create_stamp(dirty=True), NEWER, id="dirty"),
        param(LATER_CONFIG, NEWER, id="config version"),
        param(ON_BRANCH | {".git/refs/heads/main": OTHER_COMMIT}, NEWER, id="loose ref"),
        param(
            ON_BRANCH | {".git/packed-refs": f"{OTHER_COMMIT} refs/heads/main\n"},
            NEWER,
            id="packed ref",
        ),
        param({".git": "gitdir: linked", "linked/HEAD": OTHER_COMMIT}, NEWER, id="worktree"),
        param(NO_STAMP | LATER_CONFIG, NEWER, id="no stamp, config version"),
        param(
            NO_STAMP | {".git/HEAD": OTHER_COMMIT},
            "a build newer than Hermes 1.0.6",
            id="no stamp, other commit",
        ),
        param(create_stamp(baseVersion="1.1.0", commit=""), "Hermes 1.1.0, which is newer"),
        param(create_stamp(baseVersion="1.0.2", commit=""), "Hermes 1.0.2, which profman was not"),
    ],
)
def test_version_flag_reports_release_or_untested_build(cli, home, checkout, files, expected):
    write_files(checkout, files)
    assert f"rules of {expected}" in cli("--version").out
    assert installation.find_installation(home.path).rules.is_untested == (
        expected != "Hermes 1.0.7."
    )


def test_build_identifier_changes_with_source(home, checkout):
    write_files(checkout, {"agent/deep/loop.py": "a = 1"})
    build = installation.find_installation(home.path).build_id
    assert installation.find_installation(home.path).build_id == build
    write_files(checkout, {"agent/deep/loop.py": "a = 10"})
    assert installation.find_installation(home.path).build_id != build
