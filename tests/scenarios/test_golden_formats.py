"""Every file that profman stores.

Digests that a later run compares are pinned exactly. Those of ports and paths are placeholders.
"""

import json
import os
import re
import sys
import tarfile
import tomllib
import zlib
from base64 import b64decode
from pathlib import Path

import pytest

from profman.state import ProfileState
from profman.store.plan import MoveStep
from profman.store.root import Root
from profman.store.session_identity import queue_requests
from profman.verification.trace_cache import TraceCache
from tests.scenarios.golden import (
    GOLDEN_DIRECTORY,
    assert_matches_golden,
    list_toml_lines,
    normalize,
    run_successfully,
    start_simulator,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")

CONFIG = """\
model:
  default: llama3.1:8b
  provider: custom
  base_url: http://one.lan:8000/v1
agent: {max_turns: 12}
"""
FLEET = '[profiles.piped]\nmodel = "m"\nbase_url = "http://one.lan:8000/v1"\n'
SUITE = """\
[[tasks]]
prompt = "Ping?"
expect = "PONG"
[[tasks]]
name = "pattern"
prompt = "Answer in digits, s'il vous plaît."
matches = '[0-9]'
[[tasks]]
name = "tool"
prompt = "Read notes.txt."
calls = "read_file"
"""
STATE_WITH_ALL_KEYS = """\
format = 3
runtime = "standalone"
local_only = true
preset = "reasoning"
persona = "reasoner"
replaceable_persona = "0123abcd"
delegate_to = "nemo"
delegate_digest = "4567abcd"
tuned_model = "qwen3:8b"
tuned_digest = "89ababcd"
check_urls = {"http://one.lan:8000/v1" = "http://two.lan:8000/v1"}
key_hosts = {abc123 = ["http://one.lan:8000"]}
derived_from = {"qwen3:8b-ctx64k" = "qwen3:8b"}
replaced_by_on_demand = {"tools.tool_search.enabled" = "off"}
compression_ratio = {written = 0.98, replaced = 0.5}
[main]
written = {"agent.max_turns" = 30}
replaced = {"agent.max_turns" = {yaml = "null"}}
flags = {temperature = 0.5}
inherited = {top_k = 20}
[delegate]
written = {"delegation.max_iterations" = 9}
replaced = {"delegation.max_iterations" = 50}
flags = {max_turns = 9}
inherited = {top_p = 0.9}
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFMAN_HERMES_VERSION", "1.0.7")
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "root"))
    return tmp_path / "root"


def write_file(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(mode)


def read_json(path):
    return json.loads(path.read_bytes())


def read_history_record(directory):
    variable, _, encoded = (directory / ".env").read_text().partition("=")
    body = json.loads(zlib.decompress(b64decode(encoded)))
    return {"summary.json": read_json(directory / "summary.json"), ".env": {variable: body}}


def read_archive(path):
    with tarfile.open(path) as archive:
        content = {
            "pax_headers": archive.pax_headers,
            "modes": {member.name: oct(member.mode) for member in archive},
        }
        if "profman-root.json" in archive.getnames():
            content["profman-root.json"] = json.load(archive.extractfile("profman-root.json"))
        return content


def replace_random_names(documents, root):
    """Replace the profile identities, inode numbers and staging names in `documents`."""
    text = json.dumps(documents)
    for marker in sorted(root.glob("profiles/**/.profman/*.*.*")):
        identity, inode, name = marker.name.split(".")
        text = text.replace(f"{identity}.{inode}.", f"{identity}.<inode>.")
        text = text.replace(identity, f"<identity of {name}>")
    text = re.sub(r"(staging/[a-z]+\.)[0-9a-f]+", r"\1<random>", text)
    return json.loads(text)


def test_files_of_offline_changes_match_golden_files(root, tmp_path, monkeypatch):
    liam = root / "profiles/liam"
    write_file(liam / "config.yaml", CONFIG)
    write_file(liam / "notes.md", "Notes\n")
    (liam / "link.md").symlink_to(liam / "notes.md")
    write_file(tmp_path / "bin/hermes", "#!/bin/sh\n", 0o755)
    monkeypatch.setenv("LAB_KEY", "golden-lab-key-1")
    flags = "--offline --no-rehearse"
    run_successfully(
        f"create nemo --clone-from liam --description Thinks {flags}",
        "preset apply reasoning nemo --model qwen3:8b --base-url two.lan:11434"
        f" --api-key-env LAB_KEY --check-url three.lan:11434 {flags}",
        f"delegate set liam --to nemo --max-turns 9 {flags}",
        f"fallback add liam --model spare --base-url one.lan:8000 {flags}",
        f"aux set liam compression --model spare --base-url one.lan:8000 {flags}",
        f"persona set liam --text 'Café owner.' {flags}",
        f"rename liam lead {flags}",
        f"use lead {flags}",
        f"create old --no-alias {flags}",
        f"delete old --yes {flags}",
        f"undo {flags}",
        f"undo --redo {flags}",
        "preset save mine --from nemo",
        "capture --output fleet.toml",
        "export nemo --output nemo.tar.gz",
        "export --all --output all.tar.gz",
        f"apply fleet.toml {flags}",
    )
    toml_paths = {
        "profman-toml-preset": root / "profiles/nemo/profman.toml",
        "profman-toml-delegate": root / "profiles/lead/profman.toml",
        "saved-preset": tmp_path / "user/profman/presets/mine.toml",
        "captured-fleet": Path("fleet.toml"),
    }
    documents = {name: list_toml_lines(path.read_text()) for name, path in toml_paths.items()}
    for directory in sorted((root / ".profman/history").iterdir()):
        documents[f"history-{directory.name}"] = read_history_record(directory)
    documents["fleets"] = read_json(root / ".profman/fleets.json")
    documents["archive-of-one-profile"] = read_archive("nemo.tar.gz")
    documents["archive-of-all-profiles"] = read_archive("all.tar.gz")
    documents["alias"] = (tmp_path / "user/.local/bin/nemo").read_text()
    documents["profile-yaml"] = (root / "profiles/nemo/profile.yaml").read_text()
    documents["root-paths"] = [str(path.relative_to(root)) for path in sorted(root.rglob("*"))]
    documents = normalize(replace_random_names(documents, root), tmp_path)
    assert_matches_golden({f"formats/{name}": data for name, data in documents.items()})


def test_files_of_live_commands_match_golden_files(root, tmp_path, monkeypatch):
    write_file(Path("suite.toml"), SUITE)
    with start_simulator(monkeypatch):
        run_successfully("create liam --runtime hermes --model roomy")
        proofs = read_json(root / ".profman/proofs.json")
        run_successfully(
            "compare liam --model thinker:30b --suite suite.toml --samples 1",
            "compare liam --suite suite.toml --samples 1",
            "preset apply reasoning liam --model thinker:30b",
        )
    entries = {}
    for index, (key, entry) in enumerate(proofs["proofs"].items()):
        entry["time"] = f"<{type(entry['time']).__name__}>"
        entries[f"<digest {index} of length {len(key)}>"] = entry
    proofs["proofs"] = entries
    directory = root / ".profman/comparisons"
    state_text = (root / "profiles/liam/profman.toml").read_text()
    state_text = re.sub(r'(?<=_digest = ")[0-9a-f]{8}', "<digest>", state_text)
    documents = {
        "formats/proofs": proofs,
        "formats/comparisons": [
            {path.name: read_json(path)} for path in sorted(directory.glob("*.json"))
        ],
        "formats/derived-models": (directory / "derived-models.txt").read_text(),
        "formats/profman-toml-derived": list_toml_lines(state_text),
    }
    assert_matches_golden(normalize(documents, tmp_path))


def test_state_with_all_keys_matches_golden_file():
    text = ProfileState.parse(STATE_WITH_ALL_KEYS, "profman.toml").render("")
    assert tomllib.loads(text) == tomllib.loads(STATE_WITH_ALL_KEYS)
    assert_matches_golden({"formats/profman-toml-all-keys": list_toml_lines(text)})


def test_state_schema_lists_exactly_the_stored_keys():
    schema = read_json(GOLDEN_DIRECTORY.parents[1] / "schemas/profman.schema.json")
    (slot_schema,) = schema["$defs"].values()
    stored = tomllib.loads(STATE_WITH_ALL_KEYS)
    assert schema["properties"].keys() == stored.keys()
    assert slot_schema["properties"].keys() == stored["main"].keys()


def test_record_of_piped_fleet_matches_golden_file(root):
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "w") as pipe:
        pipe.write(FLEET)
    path = f"/dev/fd/{read_descriptor}"
    with open(read_descriptor):
        run_successfully(f"apply {path} --offline")
    stored = read_json(root / ".profman/fleets.json")
    assert_matches_golden({"formats/fleets-piped": normalize(stored, path)})


def test_trace_cache_matches_golden_file(tmp_path):
    TraceCache("build").add_pass("shape", 2)
    (path,) = tmp_path.glob("**/profman/rehearsals.json")
    assert_matches_golden({"formats/rehearsals": read_json(path)})


def test_identity_request_queue_matches_golden_file(root):
    write_file(root / "profiles/old/state.db", "")
    (root / ".profman").mkdir()
    queue_requests(Root.locate(root), [MoveStep(root / "profiles/old", root / "profiles/new")])
    stored = read_json(root / ".profman/identity-requests.json")
    assert_matches_golden({"formats/identity-requests": stored})


def test_hermes_table_cache_matches_golden_file(root, tmp_path, monkeypatch):
    monkeypatch.delenv("PROFMAN_HERMES_VERSION")
    code_directory = root / "hermes-agent"
    defaults = 'DEFAULT_CONFIG = {"_config_version": 59, "novel": {"size": 3}}'
    write_file(code_directory / "hermes_cli/__init__.py", "")
    write_file(code_directory / "hermes_cli/config_defaults.py", defaults)
    write_file(code_directory / "install-stamp.json", '{"baseVersion": "1.0.7"}')
    write_file(root / "config.yaml", CONFIG)
    run_successfully("config get default novel.size")
    caches = [read_json(path) for path in tmp_path.glob("**/profman/hermes-*.json")]
    for cache in caches:
        cache["sources"] = sorted({len(status) for status in cache["sources"].values()})
    caches.sort(key=lambda cache: sorted(cache["tables"]))
    assert_matches_golden({"formats/hermes-tables": normalize(caches, tmp_path)})
