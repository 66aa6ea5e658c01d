"""Compare what Hermes and profman clone and export. `docs/changes.md` explains each difference."""

import json
import tarfile

import pytest

from tests.helpers.archives import RECEIVER_KEY, SENDER_URL, create_profile_archive
from tests.helpers.clones import AUTH_STORE, list_files
from tests.support import get_finding_text

CONFIG = {
    "_config_version": 59,
    "memory": {"provider": "hindsight"},
    "platforms": {"telegram": {"enabled": True, "token": "123456:made-up"}},
    "discord": {"require_mention": False},
    "gateway": {"profile_routes": [], "multiplex_profiles": True},
    "update": {"installs": {"x": "beta"}},
}
DOTENV = (
    "LAB_KEY=made-up-1\nTELEGRAM_BOT_TOKEN=123456:made-up\nTELEGRAM_ALLOW_ALL_USERS=true\n"
    "DISCORD_ALLOWED_USERS=1\nGATEWAY_ALLOWED_USERS=1\nEMAIL_PASSWORD=made-up-2\n"
)
USER_FILES = (
    *("SOUL.md", "AGENTS.md", "memories/MEMORY.md", "memories/USER.md", "memories/other.md"),
    *("skills/s/SKILL.md", "skills/s/.docker/config.json", "skills/s/__pycache__/x.pyc"),
    *("skills/s/credentials.json", "skins/s.yaml", "plugins/p/README.md", "plugins/.install-1/x"),
    *("hooks/h/README.md", "scripts/s.sh", "hindsight/config.json", "workspace/notes.md"),
    *("plans/p.md", "knowledge/k.md", "cron/jobs.json", "sessions/1.json", "logs/old.log"),
    *("image_cache/i.png", "cache/c", "installs/i", "tools/t", "runtime/provider-plugins/1/x"),
    *("channel_directory.json", "channel_aliases.json", "telegram_offsets.json", "gateway/ledger"),
    *(".env.bak", "auth.json.bak", "novel_token.json"),
)
OAUTH_FILES = {
    *("mcp-tokens", "auth", "google_token.json", "google_oauth_pending.json"),
    *(".copilot_jwt.json", "novel_token.json"),
}
BACKUPS = {".env.bak", "auth.json.bak"}
RUNTIME_FILES = {"logs", "cache", "image_cache", "plugins/.install-1"}
MESSAGING_LOGINS = {"matrix", "weixin"}
EXPORTED_DIRECTORIES = ("skills/", "skins/", "plugins/", "hooks/", "scripts/")


def create_source(home, name, rules):
    """Create a profile with `USER_FILES`, and a file for each path in Hermes's own lists."""
    listed = {path for paths in rules.file_lists.values() for path in paths}
    # These need valid contents, or are spelled in another case than the lists have.
    special = ("hermes-agent", "profiles", "state.db", "memories/", "bot-desktop/browser-profile/")
    paths = {path for path in listed if not path.startswith(special)} - {".env"}
    paths |= {*USER_FILES, "bot-desktop/browser-profile/SingletonLock"}
    files = {}
    for path in paths:
        if any(other.startswith(f"{path}/") for other in paths):
            continue
        has_file_name = "." in path[1:] or path in ("proxy_token", "npmrc", ".envrc")
        if has_file_name or path in USER_FILES or path.startswith("bot-desktop/"):
            files[path] = "{}"
        else:
            files[f"{path}/file"] = "{}"
    files |= {".op.env": "", "state.db": "", "auth.json": json.dumps(AUTH_STORE)}
    home.create_profile(name, CONFIG, DOTENV, files)
    return {*files, "config.yaml", ".env"}


def list_archive_files(path):
    with tarfile.open(path) as archive:
        return {member.name.partition("/")[2] for member in archive if member.isfile()}


def assert_differences(paths, expected_prefixes):
    """Assert that each of `paths` has a prefix in `expected_prefixes`, and each prefix occurs."""
    prefixes = set()
    for path in paths:
        matches = (prefix for prefix in expected_prefixes if f"{path}/".startswith(f"{prefix}/"))
        prefixes.add(next(matches, path))
    assert prefixes == expected_prefixes


@pytest.fixture(params=["default", "p"])
def source(request):
    return request.param


@pytest.fixture
def source_files(home, current_hermes, source):
    home.create_profile("default")
    return create_source(home, source, current_hermes.rules)


@pytest.mark.parametrize(
    ("flag", "only_in_hermes", "only_in_profman"),
    [
        ("--clone", set(), {"memories/other.md"}),
        ("--clone-all", OAUTH_FILES | BACKUPS | RUNTIME_FILES | MESSAGING_LOGINS, set()),
    ],
)
def test_clone_differs_from_hermes_clone_only_in_documented_files(
    offline, current_hermes, source, source_files, flag, only_in_hermes, only_in_profman
):
    offline.create("ours", clone_from=source, clone_all=flag == "--clone-all", alias=False)
    process = current_hermes("profile", "create", "theirs", flag, "--clone-from", source)
    assert process.returncode == 0, process.stdout + process.stderr
    ours = offline.load("ours")
    theirs = offline.load("theirs")
    assert ours.dotenv == theirs.dotenv
    assert ours.config == theirs.config | {"platforms": {"telegram": {"enabled": False}}}
    our_files = list_files(ours.path) & source_files
    their_files = list_files(theirs.path) & source_files
    print(f"{len(source_files)} files: Hermes {len(their_files)}, profman {len(our_files)}")
    assert_differences(their_files - our_files, only_in_hermes)
    assert_differences(our_files - their_files, only_in_profman)


def test_export_differs_from_hermes_export_only_in_documented_files(
    offline, current_hermes, source, source_files, tmp_path
):
    result = offline.export(source)
    output = tmp_path / "theirs.tar.gz"
    assert current_hermes("profile", "export", source, "-o", output).returncode == 0
    our_files = list_archive_files(result.path)
    their_files = list_archive_files(output) & source_files
    print(f"{len(source_files)} files: Hermes {len(their_files)}, profman {len(our_files)}")
    assert_differences(
        our_files - their_files, {"hooks", "skins"} if source == "default" else set()
    )
    omitted = their_files - our_files
    in_exported_directories = {path for path in omitted if path.startswith(EXPORTED_DIRECTORIES)}
    assert in_exported_directories == {"plugins/.install-1/x", "skills/s/credentials.json"}
    report = get_finding_text(result, "export-withheld")
    for name in (
        "AGENTS.md",
        "knowledge",
        "memories",
        "cron jobs",
        "chat history",
        "runtime files",
    ):
        assert name in report


def test_masked_variable_hides_shell_key_from_hermes(offline, current_hermes):
    config = {"model": {"provider": "custom", "base_url": SENDER_URL, "api_key": "sent-${LAB_KEY}"}}
    offline.import_archive(create_profile_archive(config), alias=False)
    process = current_hermes(
        "-p", "p", "config", "get", "model.api_key", "--raw", LAB_KEY=RECEIVER_KEY
    )
    assert process.stdout.strip() == "sent-"
