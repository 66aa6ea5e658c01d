"""Tests of `profman.store.aliases`."""

import os

from profman import Profman
from tests.support import get_finding_codes, posix_only


@posix_only
def test_alias_selects_its_root_and_never_replaces_other_commands(home, hermes_on_path, tmp_path):
    other_root = Profman(tmp_path / "it's a $root")
    other_root.create("nemo")
    assert (
        os.popen(f"{home.path.parent}/.local/bin/nemo hi").read()
        == f"{other_root.home} -p nemo hi\n"
    )
    assert "alias-skipped" in get_finding_codes(other_root.create("sh"), "note")
    assert "alias-skipped" in get_finding_codes(Profman(home.path).create("nemo"), "note")
    Profman(home.path).delete("nemo")
    assert (home.path.parent / ".local/bin/nemo").exists()
