"""Tests of `profman.store.secret_index`."""

import json

import pytest

from profman.store.secret_index import SecretIndex
from tests.helpers.archives import read_archive
from tests.helpers.export_secrets import ENVELOPE, SECRET
from tests.support import get_finding_text

SECRET_SOURCES = {
    ".env": f"LAB_KEY={SECRET}\n",
    ".op.env": f"OP_SERVICE_ACCOUNT_TOKEN={SECRET}\n",
    ".env.bak": f"OLD_KEY={SECRET}\n",
    "config.yaml": f"model: {{api_key: {SECRET}}}\n",
    "auth.json": json.dumps({"credential_pool": {"x": [{"access_token": SECRET}]}}),
    "honcho.json": json.dumps({"apiKey": SECRET}),
    "proxy_token": f"{SECRET}\n",
    "gateway-connection-tokens.json": ENVELOPE,
    "mcp-tokens/x.json": json.dumps({"refresh_token": SECRET}),
    "home/.aws/credentials": f"aws_secret_access_key = {SECRET}\n",
}


@pytest.mark.parametrize("source", SECRET_SOURCES)
@pytest.mark.parametrize("is_trashed", [False, True])
def test_export_and_capture_redact_secret_of_other_profile(offline, home, source, is_trashed):
    home.create_profile("a", files={source: SECRET_SOURCES[source]})
    if is_trashed:
        offline.delete("a")
    text = f"Use {SECRET} here."
    files = {"skills/s/SKILL.md": text, "SOUL.md": text, "scripts/x.sh": text}
    home.create_profile("b", {"agent": {"system_prompt": text}, "timezone": "UTC"}, files=files)
    for result in (offline.export("b"), offline.export_all()):
        assert SECRET not in str(read_archive(result.path)) + str(result)
        assert "skills/s/SKILL.md, line 1" in get_finding_text(result, "export-withheld")
    captured = offline.capture("b")
    assert SECRET not in str(captured)
    assert "UTC" in captured.text


def test_export_reads_secrets_of_profile_with_unparsable_config(offline, home):
    home.create_profile("a", f"api_key: {SECRET}\nx: [")
    home.create_profile("b", files={"SOUL.md": SECRET})
    assert "b/SOUL.md" not in read_archive(offline.export("b").path)


@pytest.mark.parametrize(
    ("password", "text", "is_exported"),
    [
        ("hunter2", "Log in with hunter2.", False),
        ("swordfish", "The password is swordfish.", False),
        ("true", "Set use_token: true.", True),
        ("swordfish", "A swordfish is a fish.", True),
    ],
)
def test_export_finds_weak_password_by_context(offline, home, password, text, is_exported):
    home.create_profile("a", env=f"DB_PASSWORD={password}\n")
    home.create_profile("b", {"agent": {"system_prompt": text}}, files={"SOUL.md": text})
    assert (password in str(read_archive(offline.export("b").path))) == is_exported


@pytest.mark.parametrize("offset", range(4))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_secret_index_finds_secret_at_any_alignment(offset, encoding):
    index = SecretIndex(["k3y-0001", "k3y-0002"])
    content = b"." * offset + "k3y-0001".encode(encoding)
    assert list(index.find_secrets(content).values()) == ["k3y-0001"]
