"""Tests of `profman.pipeline.cloning`."""

import json

import pytest

from tests.helpers.clones import (
    API_KEY_ENTRY,
    AUTH_STORE,
    SOURCE_CONFIG,
    SOURCE_DOTENV,
    SOURCE_FILES,
    list_files,
)
from tests.support import get_finding_text, posix_only


@pytest.mark.parametrize("clone_all", [False, True])
def test_clone_copies_memory_provider_and_pooled_api_keys(offline, home, clone_all):
    files = {
        "hindsight/config.json": json.dumps({"db": f"{home.get_directory('p')}/hindsight/db"}),
        "auth.json": json.dumps(AUTH_STORE),
    }
    home.create_profile("p", {"memory": {"provider": "hindsight"}}, files=files)
    result = offline.create("q", clone_from="p", clone_all=clone_all)
    settings = json.loads(home.read_file("q", "hindsight/config.json"))
    assert settings == {"db": f"{home.get_directory('q')}/hindsight/db"}
    expected = {"credential_pool": {"openrouter": [API_KEY_ENTRY]}, "providers": {}}
    assert json.loads(home.read_file("q", "auth.json")) == expected
    assert "OAuth grants (those in auth.json)" in get_finding_text(result, "clone-left-out")


def test_clone_all_omits_and_reports_gateway_and_bot_tokens(cli, home):
    token = "123456:made-up-bot-token"
    omitted = (
        *("gateway-connections.json", "gateway-connection-tokens.json", "proxy_token"),
        *("webapp/grant", "backend_migration/.env", "google_chat_user_tokens/u.json"),
        *("telegram_offsets.json", "pigeon-credentials.yaml", "vault/vault.keyref"),
    )
    runtime = ("bot-desktop/launcher.pid", "runtime/provider-plugins/1/x", "plugins/.install-1/x")
    files = dict.fromkeys((*omitted, *runtime, "bin/tool", "bot-desktop/kept"), "x")
    home.create_profile("p", "{}", f"TELEGRAM_BOT_TOKEN={token}\n", files | {"pigeon.state": token})
    outcome = cli("create", "q", "--clone-from", "p", "--clone-all", "--offline")
    copied = list_files(home.get_directory("q")) - {"config.yaml", ".env", "profman.toml"}
    assert copied == {"bin/tool", "bot-desktop/kept"}
    output = "".join(outcome.text.split())
    for path in (*omitted, "pigeon.state"):
        assert path.partition("/")[0] in output


def test_clone_reports_files_that_require_clone_all(offline, home):
    home.create_profile("p", files={"hooks/h/handler.py": "x", "workspace/notes.md": "x"})
    result = offline.create("q", clone_from="p")
    assert "Only --clone-all copies hooks, workspace." in get_finding_text(result, "clone-left-out")


@pytest.mark.parametrize("source", ["liam", "default"])
@pytest.mark.parametrize("clone_all", [False, True])
def test_clone_omits_channel_credentials_and_runtime_files(offline, home, source, clone_all):
    home.create_profile("other")
    home.create_profile(source, SOURCE_CONFIG, SOURCE_DOTENV, SOURCE_FILES)
    result = offline.create("nemo", clone_from=source, clone_all=clone_all)
    expected = {
        "config.yaml",
        ".env",
        "SOUL.md",
        "profman.toml",
        "skills/s/SKILL.md",
        "memories/MEMORY.md",
    }
    assert list_files(home.get_directory("nemo")) == expected | {"plugins/p.py"}
    assert home.read_file("nemo", ".env") == "# keys\nOPENAI_API_KEY=k-provider\n"
    assert home.read_config("nemo")["platforms"] == {
        "weixin": {"enabled": False},
        "api_server": {"enabled": False},
    }
    assert home.read_file("nemo").startswith("# mine\n")
    for expected_text in (
        "TELEGRAM_BOT_TOKEN",
        "platforms.weixin",
        "cron jobs",
        "OAuth grants",
        "chat history",
    ):
        assert expected_text in get_finding_text(result, "clone-left-out")
    assert "x-token" not in str(result) and "1:x" not in str(result)


@posix_only
def test_clone_of_symlinked_files_is_independent_of_source(offline, home, tmp_path):
    source = home.create_profile(
        "liam", env="A=1\n", files={"SOUL.md": "Mine.", "skills/s/SKILL.md": "x"}
    )
    (source / "config.yaml").write_text(f"terminal:\n  cwd: {source}/workspace\n")
    for file in ("config.yaml", ".env", "SOUL.md"):
        (source / file).rename(tmp_path / file)
        (source / file).symlink_to(tmp_path / file)
    (source / "skills/twin").symlink_to(source / "skills/s")
    before = {file: home.read_file("liam", file) for file in ("config.yaml", ".env", "SOUL.md")}

    offline.create("nemo", clone_from="liam")
    offline.set_config("nemo", "A", "2")
    offline.apply_preset("reasoning", "nemo")

    assert {file: home.read_file("liam", file) for file in before} == before
    assert home.read_config("nemo")["terminal"]["cwd"] == f"{home.get_directory('nemo')}/workspace"
    assert (home.get_directory("nemo") / "skills/twin").resolve() == home.get_directory(
        "nemo"
    ) / "skills/s"
    assert (home.get_directory("nemo") / ".env").stat().st_mode & 0o777 == 0o600


@pytest.mark.usefixtures("later_hermes")
def test_clone_all_omits_credentials_and_model_weights_of_hermes_1_0(offline, home):
    env = "BUZZ_PRIVATE_KEY=made-up\nA2A_BEARER_TOKEN=made-up-too\nA2A_PORT=9900\nKEPT=1\n"
    files = ("models/m.gguf", "runtimes/r", ".hermes-runtime/r", "notes.md")
    home.create_profile("default", "{}", env, dict.fromkeys(files, "x"))
    offline.create("p", clone_from="default", clone_all=True)
    copied = {path.name for path in home.get_directory("p").iterdir()}
    assert home.read_file("p", ".env") == "KEPT=1\n"
    assert copied & {"models", "runtimes", ".hermes-runtime", "notes.md"} == {"notes.md"}
