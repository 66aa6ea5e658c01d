"""Real Hermes and profman read each other's files."""

import json
import tarfile
from pathlib import Path

from tests.helpers.archives import read_archive
from tests.helpers.dotenv_values import SPECIAL_VALUES, generate_values


def test_alias_starts_hermes_in_profile(pm, home, hermes, monkeypatch):
    monkeypatch.setenv("PATH", str(hermes.environment / "bin"))
    pm.create("nemo", description="Thinks: slowly")
    alias = home.path.parent / ".local/bin/nemo"
    assert "profiles/nemo/config.yaml" in hermes("config", "path", program=alias).stdout
    assert str(alias) in hermes("profile", "show", "nemo").stdout
    assert "Thinks: slowly" in hermes("profile", "describe", "nemo").stdout


def test_archive_round_trips_between_profman_and_hermes(pm, offline, home, hermes, tmp_path):
    home.create_profile(
        "a",
        "# kept\nagent: {max_turns: 7}\n",
        files={"SOUL.md": "Be brief.\n", "skills/s/SKILL.md": "é"},
    )
    pm.export("a", tmp_path / "ours.tar.gz")
    assert hermes("profile", "import", tmp_path / "ours.tar.gz", "--name", "b").returncode == 0
    assert hermes("profile", "export", "b", "-o", tmp_path / "theirs.tar.gz").returncode == 0
    offline.import_archive(tmp_path / "theirs.tar.gz", "c")
    for file in ("config.yaml", "SOUL.md", "skills/s/SKILL.md"):
        assert home.read_file("a", file) == home.read_file("b", file) == home.read_file("c", file)


def test_hermes_reads_platform_token_from_dotenv(offline, home, hermes):
    home.create_profile("p")
    offline.set_config("p", "platforms.telegram.token", "123456:made-up")
    program = (
        "from hermes_cli.env_loader import load_hermes_dotenv; load_hermes_dotenv(); "
        "from gateway.config import load_gateway_config, Platform; "
        "print(load_gateway_config().platforms[Platform.TELEGRAM].token)"
    )
    assert (
        hermes(
            "-c", program, program="python", HERMES_HOME=str(home.get_directory("p"))
        ).stdout.strip()
        == "123456:made-up"
    )
    assert "made-up" not in home.read_file("p")


def test_hermes_dotenv_readers_return_written_values(offline, home, hermes):
    directory = home.create_profile("p", env="V0=old  # a comment\n")
    expected = {f"V{n}": value for n, value in enumerate(SPECIAL_VALUES + generate_values(2, 40))}
    for name, value in expected.items():
        offline.set_config("p", name, value)
    script = (
        "import json, os; from hermes_cli import config, env_loader;"
        "env_loader.load_hermes_dotenv(); own = config.load_env();"
        "print(json.dumps([own, {name: os.environ.get(name) for name in own}]))"
    )
    read = hermes("-c", script, program="python", HERMES_HOME=str(directory))
    assert json.loads(read.stdout) == [expected, expected]


def test_export_keeps_hermes_source_unchanged(offline, home, stack):
    [packages] = stack.glob("hermes/lib/python*/site-packages")
    [record] = packages.glob("hermes_agent-*/RECORD")
    listed = (line.partition(",")[0] for line in record.read_text().splitlines())
    source = {
        f"skills/h/{name}": (packages / name).read_bytes()
        for name in listed
        if name.endswith(".py")
    }
    home.create_profile("p", "timezone: UTC", files=source)
    assert offline.export("p").findings == []
    archive_files = read_archive("p.tar.gz")
    assert [name for name, data in source.items() if archive_files[f"p/{name}"] != data] == []
    assert len(source) > 500


def test_hermes_clone_and_export_contain_no_history_keys(offline, home, hermes, tmp_path):
    home.create_profile("default", "timezone: UTC")
    home.create_profile("p", "model: {api_key: old-key-1}", "LAB_KEY=old-key-2")
    offline.set_config("p", "LAB_KEY", "new")
    offline.delete("p")
    hermes("profile", "create", "copy", "--clone-all", "--no-alias")
    hermes("profile", "export", "copy", "-o", tmp_path / "copy.tar.gz")
    with tarfile.open(tmp_path / "copy.tar.gz") as archive:
        private = {Path(m.name).name for m in archive if m.isfile() and ".profman" in m.name}
    assert private <= {"summary.json", ".gitignore", "lock"}


def test_undo_succeeds_after_hermes_edit_and_rename(offline, home, hermes):
    offline.create("nemo", runtime="hermes", alias=False)
    offline.set_config("nemo", "agent.max_turns", 5)
    hermes("-p", "nemo", "config", "set", "timezone", "CET")
    hermes("profile", "rename", "nemo", "deep")
    offline.undo()
    assert offline.load("deep").get("timezone") == "CET"
    assert offline.load("deep").get("agent.max_turns") is None
