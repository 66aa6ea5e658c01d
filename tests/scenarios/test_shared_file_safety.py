"""No command leaks a secret, drops a file or leaves a stale path without reporting it."""

import base64
import bz2
import gzip
import io
import lzma
import sqlite3
import tarfile
import zipfile
from compression import zstd
from contextlib import closing

import pytest

from profman.archives.compression import MAX_EXPANDED_BYTES
from profman.simulator import SimulatedModel, SimulatedOutput
from tests.support import get_finding_text

SECRET = "Sk7Yt5Re3Wq1Lk9Jh8Gf6Dz"
PADDED_SECRET = f"{SECRET} {'x ' * 99}".encode()


def list_exported_files(result):
    with tarfile.open(result.path) as archive:
        return {member.name.partition("/")[2] for member in archive if member.isfile()}


def create_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def create_tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("owner", ["p", "other"])
@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("skills/s/.env", f"S_TOKEN={SECRET}\n"),
        ("hindsight/config.json", f'{{"api_key": "{SECRET}"}}'),
        ("plugins/x/.config/gh/hosts.yml", f"oauth_token: {SECRET}\n"),
        ("skills/s/service_token.json", f'{{"token": "{SECRET}"}}'),
        ("skills/s/.git/config", f"url = https://u:{SECRET}@h.example/x\n"),
        ("scripts/.pgpass", f"h:5432:d:u:{SECRET}\n"),
        ("workspace/app/.netrc", f"machine h login u password {SECRET}\n"),
    ],
)
def test_export_redacts_secret_from_nested_store(offline, home, owner, path, content):
    home.create_profile(owner, files={path: content})
    home.create_profile("p", files={"skills/s/copy.md": SECRET, "skills/s/SKILL.md": "Hello"})
    result = offline.export("p")
    assert list_exported_files(result) == {"config.yaml", "skills/s/SKILL.md"}
    assert "skills/s/copy.md, line 1" in get_finding_text(result, "export-withheld")


def test_export_does_not_treat_commit_hash_as_secret(offline, home):
    commit_hash = "3f9a1c7e5b2d8046af13c9e7b5d20864fa31c97e"
    files = {"skills/s/.git/refs/heads/main": commit_hash, "skills/s/SKILL.md": commit_hash}
    home.create_profile("p", files=files)
    assert "skills/s/SKILL.md" in list_exported_files(offline.export("p"))


@pytest.mark.parametrize("user", ["u", "us", "use"])
@pytest.mark.parametrize("password", [SECRET, "hunter2"])
def test_export_redacts_basic_auth_credentials(offline, home, user, password):
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    home.create_profile(
        "p", env=f"DB_PASSWORD={password}\n", files={"scripts/x.sh": f"Basic {encoded}"}
    )
    assert "scripts/x.sh" not in list_exported_files(offline.export("p"))


def test_export_scans_compressed_files(offline, home):
    withheld = {
        "skills/s/a.gz": gzip.compress(PADDED_SECRET),
        "skills/s/a.bz2": bz2.compress(PADDED_SECRET),
        "skills/s/a.xz": lzma.compress(PADDED_SECRET),
        "skills/s/a.zst": zstd.compress(PADDED_SECRET),
        "skills/s/a.docx": create_zip("document.xml", PADDED_SECRET),
        "skills/s/nested.tgz": create_tarball({"a.gz": gzip.compress(PADDED_SECRET)}),
        "skills/s/store.zip": create_zip("app/.env", "A=1"),
        "skills/s/large.gz": gzip.compress(bytes(MAX_EXPANDED_BYTES + 1), 1),
        "skills/s/corrupt.gz": gzip.compress(b"Hello")[:-6],
        "skills/s/a.7z": b"7z\xbc\xaf\x27\x1c",
    }
    exported = {
        "skills/s/clean.tgz": create_tarball({"a.md": b"Hello"}),
        "skills/s/clean.zip": create_zip("a.md", "Hello"),
        "skills/s/clean.bz2": bz2.compress(b"Hello"),
        "skills/s/clean.xz": lzma.compress(b"Hello"),
        "skills/s/clean.zst": zstd.compress(b"Hello"),
    }
    home.create_profile("p", env=f"LAB_KEY={SECRET}\n", files=withheld | exported)
    result = offline.export("p")
    assert list_exported_files(result) == {"config.yaml", *exported}
    for path in withheld:
        assert path in get_finding_text(result, "export-withheld")


def test_clone_and_export_report_omitted_user_files(offline, home):
    omitted = ("gateway_notes.md", "skills/s/draft.tmp", "slack_digest.py", "design_tokens.json")
    others = ("workspace/draft.tmp", "email_templates/a.txt", "uv.lock", "auth.lock")
    home.create_profile("p", files=dict.fromkeys((*omitted, *others), "text"))
    clone_report = get_finding_text(
        offline.create("q", clone_from="p", clone_all=True), "clone-left-out"
    )
    export_report = get_finding_text(offline.export("p"), "export-withheld")
    for path in omitted:
        assert not (home.get_directory("q") / path).exists()
        assert path in clone_report
        assert path in export_report
    assert "workspace/draft.tmp" in clone_report
    assert "files named like messaging logins (email_templates, slack_digest.py)" in clone_report
    assert home.read_file("q", "uv.lock") == "text"
    assert "uv.lock" in export_report
    assert not (home.get_directory("q") / "auth.lock").exists()


@pytest.mark.parametrize("operation", ["restore", "rename", "clone"])
def test_restore_rename_and_clone_report_files_with_stale_paths(offline, home, operation):
    text = f"cd {home.get_directory('a')}/workspace\n"
    stale_files = ("SOUL.md", "hooks/h/handler.py", "scripts/x.sh", "skills/s/SKILL.md")
    files = dict.fromkeys((*stale_files, "logs/agent.log", "cron/jobs.json"), text)
    files["scripts/other.sh"] = f"cd {home.get_directory('ab')} /srv/a/x\n"
    home.create_profile("a", {"terminal": {"cwd": str(home.get_directory("a"))}}, files=files)
    if operation == "restore":
        offline.delete("a")
        offline.create("a")
        result = offline.restore("a", "b")
    elif operation == "rename":
        result = offline.rename("a", "b")
    else:
        result = offline.create("b", clone_from="a", clone_all=True)
    assert f"rewritten: {', '.join(stale_files)}." in get_finding_text(result, "link-broken")
    assert home.read_file("b", "scripts/x.sh") == text


def test_import_reports_shell_startup_files_as_executable(offline, tmp_path):
    code_files = ("home/.bashrc", "home/.config/fish/config", "workspace/.zshrc")
    files = {f"p/{path}": b"echo 1" for path in (*code_files, "home/notes.md")}
    files["p/config.yaml"] = b"{}"
    files["p/skills/s/SKILL.md"] = b"Today is !`date`."
    archive = tmp_path / "p.tar.gz"
    archive.write_bytes(create_tarball(files))
    report = get_finding_text(offline.import_archive(archive), "import-runs-code")
    for path in (*code_files, "skills/s"):
        assert path in report
    assert "notes.md" not in report


def test_delete_reports_undelivered_replies(offline, home):
    home.create_profile("a")
    rows = [
        ("agent:a:1", None, "pending"),
        ("agent:main:1", "a", "failed"),
        ("agent:a:2", "a", "delivered"),
        ("agent:ab:1", "ab", "pending"),
    ]
    with closing(sqlite3.connect(home.path / "state.db", autocommit=True)) as connection:
        connection.execute("create table delivery_obligations(session_key, adapter_profile, state)")
        connection.executemany("insert into delivery_obligations values (?, ?, ?)", rows)
    assert "discards 2 undelivered messages" in get_finding_text(
        offline.delete("a"), "profile-trashed"
    )


@pytest.mark.parametrize("variable", ["OPENROUTER_API_KEY", "DEEPINFRA_API_KEY"])
def test_check_warns_of_hosted_vision_provider(offline, home, variable):
    home.create_local_profile("p", "http://127.0.0.1:11434/v1", "m", f"{variable}={SECRET}\n")
    assert variable in get_finding_text(offline.check("p"), "side-tasks-hosted")
    offline.set_route("p", local_only=True)
    assert get_finding_text(offline.check("p"), "side-tasks-hosted") == ""


def test_check_reports_tools_excluded_from_latency_estimate(cli, home, ollama):
    extra = {"mcp_servers": {"files": {"command": "x"}}, "plugins": {"enabled": ["notes"]}}
    home.create_local_profile("p", ollama.url, "plain", extra=extra)
    output = " ".join(cli("check", "p").out.split())
    assert "first answer in at least" in output
    assert "not counted: the tools of MCP server files, plugin notes" in output


def test_ask_reports_truncated_reply_as_possible_thinking(pm, home, serve):
    turn = SimulatedOutput("Okay, the user asks", finish_reason="length")
    server = serve(SimulatedModel("m", num_ctx=65536, script=lambda _: turn))
    home.create_local_profile("p", server.url, "m")
    answer = pm.ask("p", "Go")
    assert answer.status == "truncated"
    assert "may be unfinished thinking" in get_finding_text(answer, "thinking-leak")


def test_prune_reports_that_only_current_root_was_searched(pm, ollama):
    pm.create("p", model="thinker:30b", runtime="hermes")
    pm.set_route("p", model="roomy")
    assert "this Hermes root" in get_finding_text(pm.prune_models(), "model-derived")
