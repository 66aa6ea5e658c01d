"""Tests of `profman.archives.export`."""

import pytest

from tests.helpers.archives import read_archive
from tests.support import assert_rejected, get_finding_codes, get_finding_text

CONFIG_WITH_SECRETS = """\
# old: api_key: planted01
model:
  default: m
  provider: custom
  base_url: http://user:planted02@localhost:1/v1
  api_key: planted03
  api_key: planted04
platforms: {telegram: {token: planted05}, feishu: {extra: {app_secret: planted06}}}
mcp_servers:
  x:
    url: https://example.com/mcp?token=planted07
    args: [--api-key, planted08]
    env: {GITHUB_PAT: planted09, LEVEL: debug}
    headers: {Authorization: Bearer planted10}
"""
FILES_WITH_SECRETS = {
    ".env.bak": "K=planted12",
    "auth.json": '{"access_token": "planted13"}',
    "mcp-tokens/x.json": "planted14",
    "config.yaml.bak": "planted15",
    "sessions/1.json": "planted16",
    "memories/USER.md": "planted17",
    "skills/s/.env": "planted18",
    "skills/s/credentials.json": "planted19",
    "skills/s/SKILL.md": "Call with planted11, planted13 or sk-planted20abcdefghij.",
    "skills/s/blob.bin": b"\0planted11",
    "SOUL.md": "Soyez bref, s'il vous plaît.",
}


@pytest.mark.parametrize("name", ["p", "default"])
def test_export_writes_importable_archive_without_secrets(offline, home, name):
    home.create_profile("bystander", "x: planted21")
    home.create_profile(name, CONFIG_WITH_SECRETS, "SEARCH_API_KEY=planted11\n", FILES_WITH_SECRETS)
    offline.set_config(name, "agent.max_turns", "5")
    before = home.take_snapshot()
    result = offline.export(name, "out.tar.gz")
    members = read_archive("out.tar.gz")
    assert sorted(members) == [f"{name}/SOUL.md", f"{name}/config.yaml"]
    assert "skills/s/SKILL.md, line 1" in get_finding_text(result, "export-withheld")
    assert b"planted" not in b"".join(members.values())
    assert members[f"{name}/SOUL.md"].decode() == FILES_WITH_SECRETS["SOUL.md"]
    assert "PROFILE_MODEL_API_KEY" in result.variables
    assert home.take_snapshot() == before

    imported = offline.import_archive("out.tar.gz", "guest")
    assert "variable-unset" in get_finding_codes(imported)
    assert home.read_config("guest")["mcp_servers"]["x"]["env"]["LEVEL"] == "debug"
    with assert_rejected("profile-exists", home):
        offline.import_archive("out.tar.gz", "guest")
    with assert_rejected("file-exists"):
        offline.export(name, "out.tar.gz")


def test_export_names_files_whose_displayed_text_is_not_scanned(offline, home):
    home.create_profile("p", files={"skills/s/SKILL.md": "Text", "skills/s/guide.pdf": b"%PDF-1.7"})
    notes = [f.message for f in offline.export("p").findings if f.code == "not-checked"]
    assert notes == [
        "Rendered text in these files was not scanned for secrets: skills/s/guide.pdf."
    ]
