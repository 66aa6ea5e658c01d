"""Tests of `profman.hermes.file_kinds`."""

from tests.fake_checkout import write_files
from tests.helpers.archives import read_archive


def test_clone_and_export_extend_bundled_file_lists_with_installed_ones(offline, home, checkout):
    source = (
        "from agent.file_safety import HOME_CREDENTIAL_DIRS\n"
        '_CLONE_ALL_HISTORY_EXCLUDE_ROOT = frozenset({"inbox.db"})\n'
        '_CLONE_SUBDIR_FILES = ["cache/revoked.json"]'
    )
    safety = 'HOME_CREDENTIAL_DIRS = (".novel/login",)'
    write_files(checkout, {"hermes_cli/profiles.py": source, "agent/file_safety.py": safety})
    paths = ("inbox.db", "proxy_token", "cache/revoked.json", "skills/s/.novel/login/x")
    home.create_profile("p", files=dict.fromkeys(paths, "x"))
    offline.create("q", clone_from="p", clone_all=True)
    assert [(home.get_directory("q") / path).exists() for path in paths] == [
        False,
        False,
        True,
        True,
    ]
    assert list(read_archive(offline.export("p").path)) == ["p/config.yaml"]
