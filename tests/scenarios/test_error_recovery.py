"""After a common user error, the message or fix command resolves the problem."""

import io
import shlex
from pathlib import Path

import pytest

from profman.simulator import SimulatedModel
from tests.support import assert_rejected, get_finding_codes, get_finding_text


@pytest.mark.parametrize(
    "command", ["config set p model.context_length 16384", "config set p model.base_url ROOT"]
)
def test_fix_command_applies_rejected_change(cli, pm, ollama, command):
    pm.create("p", preset="reasoning", model="thinker:30b", base_url=ollama.url)
    arguments = command.replace("ROOT", ollama.url.removesuffix("/v1")).split()
    [finding] = cli(*arguments, "--json").json["findings"]
    assert cli(*shlex.split(finding["fix"])[1:]).code == 0
    route = pm.load("p").routes["main"]
    assert (route.context, route.base_url) == (16384 if "16384" in command else 8192, ollama.url)


def test_apply_uses_edited_timeout_of_captured_fleet(pm, home, ollama):
    pm.create("p", runtime="hermes", preset="reasoning", model="roomy", base_url=ollama.url)
    Path("f.toml").write_text(pm.capture().text.replace("\ntimeout = 300", "\ntimeout = 600"))
    pm.apply("f.toml")
    assert home.read_config("p")["terminal"]["timeout"] == 600


def test_offline_drift_check_reports_not_checked(offline):
    Path("f.toml").write_text('[profiles.p]\npreset = "fast"')
    assert get_finding_codes(offline.apply("f.toml", check=True)) == ["fleet-drift", "not-checked"]


def test_history_includes_records_from_before_rename(offline):
    offline.create("a")
    offline.rename("a", "b")
    offline.create("a")
    assert [record.number for record in offline.history("b").records] == [2, 1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("preset apply p reasoning", "profman preset apply reasoning nemo"),
        ("ask Hello", "No profile is active"),
        ("route set p --api-key made-up-123456", "(Possible options"),
        ("route set p --base-url 11434 --model m --offline", "http://localhost:11434/v1"),
        ("export p -o p.zip", ".tar.gz"),
        ("export p -o .", "p.tar.gz"),
        ("import .", "is a directory"),
        ("trash empty --yes", "Removed 1 profile"),
    ],
)
def test_cli_prints_hint_for_common_usage_mistakes(cli, offline, arguments, expected):
    offline.create("p")
    offline.create("old")
    offline.delete("old")
    outcome = cli(*arguments.split())
    assert expected in outcome.out + outcome.err


def test_fix_command_for_missing_v1_keeps_proxy_path(pm, home, ollama):
    ollama.routes["/llm/v1/models"] = ollama.routes["/v1/models"]
    home.create_local_profile("p", ollama.url, "roomy")
    behind_proxy = ollama.url.replace("/v1", "/llm")
    with assert_rejected("url-invalid", home) as caught:
        pm.set_config("p", "model.base_url", behind_proxy)
    assert get_finding_text(caught.value, "url-invalid").endswith(f"--base-url {behind_proxy}/v1")


@pytest.mark.parametrize("slot", ["main", "delegate", "fallback", "aux"])
def test_fix_command_replaces_rejected_api_key(cli, pm, liam, serve, monkeypatch, slot):
    server = serve(SimulatedModel("m", num_ctx=65536), key="the-first-key")
    route = {"model": "m", "base_url": server.url, "api_key": "the-first-key"}
    setters = {"main": pm.set_route, "delegate": pm.set_delegate, "fallback": pm.add_fallback}
    setters.get(slot, pm.set_aux)("liam", **route)
    slots = list(pm.load("liam").routes)
    server.key = "the-second-key"
    (fix,) = (
        finding.fix for finding in pm.check("liam").findings if finding.code == "key-rejected"
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("the-second-key\n"))
    assert cli(*shlex.split(fix)[1:]).code == 0
    assert pm.check("liam").ok
    assert list(pm.load("liam").routes) == slots


@pytest.mark.usefixtures("old_hermes")
def test_fix_command_activates_ignored_auxiliary_base_url(cli, pm, home, ollama, serve):
    other = serve(SimulatedModel("m", num_ctx=65536))
    extra = {"auxiliary": {"compression": {"model": "m", "base_url": other.url}}}
    home.create_local_profile(
        "p", ollama.url, "roomy", "K=the-main-key\n", extra=extra, api_key="${K}"
    )
    (fix,) = (finding.fix for finding in pm.check("p").findings if finding.code == "key-inert")
    with assert_rejected("key-leak", home) as caught:
        pm.set_config("p", "auxiliary.compression.provider", "custom")
    assert fix in get_finding_text(caught.value, "key-leak")
    assert cli(*shlex.split(fix)[1:]).code == 0
    assert get_finding_codes(pm.check("p")) == []
    assert pm.load("p").routes["auxiliary.compression"].base_url == other.url


def test_check_suggests_pull_for_missing_derived_model_only_if_base_is_missing(
    cli, pm, liam, ollama
):
    pm.set_route("liam", model="thinker:30b")
    del ollama.models["thinker:30b-ctx64k"]
    base = ollama.models.pop("thinker:30b")
    assert "ollama pull thinker:30b &&" in get_finding_text(pm.check("liam"), "model-missing")
    ollama.models["thinker:30b"] = base
    assert "pull" not in get_finding_text(pm.check("liam"), "model-missing")
    assert "thinker:30b-ctx64k was recreated" in cli("check", "liam", "--fix").out
