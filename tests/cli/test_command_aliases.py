"""Hermes-style command lines, and the output of common commands."""

import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture
def three_profiles(pm, home, ollama):
    for name in ("liam", "coder", "model"):
        home.create_local_profile(name, ollama.url, "plain")
    pm.use("liam")


@pytest.fixture
def terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", "profman check --all"),
        ("profile", "* liam"),
        ("profile list", "* liam"),
        ("-p coder list", "* liam"),
        ("profile show coder", "coder\n"),
        ("--json profile show coder", '"name": "coder"'),
        ("profile create new --clone", "Created new from liam"),
        ("-p coder profile create new --clone", "Created new from coder"),
        ("profile create Work --model plain", "Created work: plain"),
        ("profile delete coder -y", "moved to the trash"),
        ("show", "liam\n"),
        ("-p coder show", "coder\n"),
        ("show -p coder", "coder\n"),
        ("show --profile=coder", "coder\n"),
        ("config", "default: plain"),
        ("config show -p coder", "default: plain"),
        ("config get model.default", "plain"),
        ("config get -p model model", "default: plain"),
        ("config set 'co*' agent.max_turns=7", "coder\n"),
        ("config set --all a_plugins_key ON --force", "coder, liam, model"),
        ("config check", "liam: no errors"),
        ("help", "Set up a profile:"),
        ("help fallback add", "profman fallback add nemo"),
        ("profile create --help", "--clone-from"),
        ("ask Hello", "PONG"),
        ("ask 'What is this?'", "PONG"),
        ("ask -p coder liam", "PONG"),
        ("fallback", "liam has no fallback"),
        ("presets", "reasoning-deep"),
        ("diff coder", "identical settings"),
        ("export", "liam.tar.gz"),
    ],
)
def test_command_accepts_hermes_syntax(three_profiles, cli, line, expected):
    outcome = cli(*shlex.split(line))
    assert (outcome.code, expected in outcome.out) == (0, True), outcome


@pytest.mark.parametrize(
    "line",
    [
        "config set agent.max_turns 7",
        "config set agent.max_turns=7",
        "config set MY_TOKEN liam",
        "config set terminal.docker_image '-p 80'",
        "config unset model.default --force",
        "route set --temperature 0.5",
        "preset apply fast",
        "persona set reviewer",
        "persona set --text Hello",
        "delegate set --model roomy",
        "fallback add --model roomy",
        "aux set compression --model roomy",
    ],
)
def test_write_command_targets_active_or_flagged_profile(three_profiles, cli, line):
    active = cli(*shlex.split(line), "--json")
    assert (active.json["profiles"], "active profile, liam" in active.err) == (["liam"], True)
    for arguments in (["-p", "coder", *shlex.split(line)], [*shlex.split(line), "-p", "model"]):
        assert cli(*arguments, "--json").json["profiles"] == [arguments[arguments.index("-p") + 1]]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("config set model roomy", "both a profile and a config key"),
        ("config unset model", "both a profile and a config key"),
        ("persona set coder", "both a profile and a persona"),
        ("config set liam agent.max_turns", "KEY and VALUE are required"),
        ("config set laim MY_TOKEN", "Did you mean liam?"),
        ("-p coder route set liam --temperature 1", "Conflicting profile arguments"),
        ("-p coder route set --all --temperature 1", "combined with --all"),
        ("-p coder create new", "--clone-from coder"),
        ("-p coder trash empty --yes", "does not accept -p"),
        ("delete --yes", "requires a profile name"),
        ("ask codr", "Did you mean coder?"),
        ("config set MY_API_KEY -pcoder", "with a space"),
        ("-p coder delete -p model --yes", "Conflicting profile arguments"),
        ("fallback add roomy", "profman fallback add nemo --model"),
        ("config set laim agent.max_turns --force", "Did you mean liam?"),
        ("show -p", "requires a profile name"),
        ("model", "profman route set"),
        ("fallback add liam roomy", "profman fallback add nemo --model"),
    ],
)
def test_ambiguous_command_fails_without_writing(three_profiles, cli, home, line, expected):
    before = home.take_snapshot()
    outcome = cli(*shlex.split(line))
    assert (outcome.code > 0, expected in outcome.err, home.take_snapshot()) == (
        True,
        True,
        before,
    ), outcome


def test_config_show_omits_secrets_and_defaults(cli, home):
    home.create_profile(
        "default",
        "model: {default: m, api_key: sk-0123456789abcdef}\ncompression: {enabled: true}\n",
    )
    assert ("sk-0123" in cli("config").out, "enabled" in cli("config").out) == (False, False)
    assert "enabled: true" in cli("config", "--verbose").out


def test_create_prints_at_most_25_lines_for_five_profiles(
    cli, three_profiles, terminal, monkeypatch
):
    monkeypatch.setattr("profman.cli.spinner._DISPLAY_DELAY_SECONDS", 3600)
    arguments = "--clone-from", "liam", "--preset", "reasoning", "--model", "thinker:30b"
    text = "".join(cli("create", f"nemo{n}", *arguments).text for n in range(5))
    assert (len(text.splitlines()) <= 25, "8,192" in text, "(unset)" in text) == (
        True,
        False,
        False,
    ), text
    for flag in ("--dry-run", "--verbose"):
        assert "agent.max_turns: (unset) → 30" in cli("create", "full", *arguments, flag).out


def test_preset_apply_explains_raised_context_length_only_if_explicit(cli, three_profiles):
    Path("mine.toml").write_text('extends = "reasoning"\n')
    assert "8,192" not in cli("preset", "apply", "mine.toml").out
    Path("mine.toml").write_text('extends = "reasoning"\ncontext = "32k"\n')
    assert "not 32,768" in cli("preset", "apply", "mine.toml", "coder").out


@pytest.mark.parametrize("command", ["list", "show"])
def test_output_truncates_no_name_in_narrow_terminal(cli, home, terminal, command):
    model = "hf.co/unsloth/Qwen3-30B-A3B-Thinking-2507-GGUF:UD-Q4_K_XL"
    entry = {"base_url": "http://localhost:1/v1", "extra_body": {"temperature": 0.5}}
    extra = {"providers": {"the-workstation-under-the-stairs": entry}}
    home.create_local_profile("default", entry["base_url"], model, extra=extra)
    text = cli(command).out
    assert (model in text, "…" in text) == (True, False)
    assert (
        command == "list"
        or "providers.the-workstation-under-the-stairs.extra_body.temperature" in text
    )


def test_history_lists_changes_without_secret_values(cli, three_profiles):
    cli("config", "set", "agent.max_turns", 7)
    cli("config", "set", "MY_API_KEY", "sk-0123456789abcdef")
    text = cli("history").out
    assert ("agent.max_turns: 7" in text, "MY_API_KEY" in text, "sk-0" in text) == (
        True,
        True,
        False,
    )
    assert len(cli("history", "-n", 1, "--json").json["records"]) == 1
