"""Tests of `profman.archives.import_files`."""

import shlex
import subprocess

from profman import Profman
from tests.helpers.archives import SENDER_URL, create_profile_archive
from tests.support import Home, get_finding_text, posix_only


def test_import_skips_and_reports_proxy_approvals_and_tokens(offline, home):
    files = {"proxy_token": "x", "shell-hooks-allowlist.json": "{}", ".op.env": "A=1"}
    result = offline.import_archive(
        create_profile_archive({}, files | {".env": f"HTTPS_PROXY={SENDER_URL}\n"})
    )
    assert offline.load("p").dotenv == {}
    assert [name for name in files if (home.get_directory("p") / name).exists()] == []
    for name in (*files, "HTTPS_PROXY"):
        assert name in get_finding_text(result, "import-left-out")


@posix_only
def test_import_into_default_fills_blank_files_and_reports_conflicts(offline, home, tmp_path):
    sender = Home(tmp_path / "sender")
    same = {"skills/same/SKILL.md": "same"}
    differing = ("skills/s/SKILL.md", "skills/s/extra.md", "skills/a/t/SKILL.md")
    memories = ("memories/MEMORY.md", "memories/USER.md")
    sender.create_profile(
        "default", "{}", files=same | dict.fromkeys((*differing, *memories), "theirs")
    )
    local_files = dict.fromkeys(
        ("skills/s/SKILL.md", "skills/b/t/SKILL.md", "memories/USER.md"), "mine"
    )
    home.create_profile("default", files=same | local_files | {"memories/MEMORY.md": "\n"})
    before = home.take_snapshot()

    result = offline.import_archive(Profman(sender.path).export_all(memories=True).path)

    assert home.read_file("default", "memories/MEMORY.md") == "theirs"
    assert {home.read_file("default", path) for path in local_files} == {"mine"}
    assert not any((home.path / path).exists() for path in differing[1:])
    (finding,) = (finding for finding in result.findings if finding.code == "import-left-out")
    assert "kept: memories/USER.md, skills/a/t, skills/s." in finding.message
    subprocess.run(shlex.split(finding.fix), cwd=tmp_path, check=True)
    assert (tmp_path / "default/skills/s/extra.md").read_text() == "theirs"
    offline.undo()
    assert home.take_snapshot() == before
