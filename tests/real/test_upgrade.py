"""Behaviour specific to Hermes 1.0, and the effect of an upgrade from 0.19 on a profile."""

import json

import pytest

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.differential import get_fields
from tests.fake_servers import FakeOpenAiServer
from tests.real.conftest import HERMES_ENVIRONMENT_OVERRIDE
from tests.real.findings import get_speed_independent_codes
from tests.real.scripts import delegate_once
from tests.support import get_finding_text, list_chat_requests

NO_TOOLS = {"platform_toolsets": {"cli": []}}


def list_agent_requests(server):
    return [body for body in list_chat_requests(server) if "response_format" not in body]


@pytest.mark.parametrize("preset", ["reasoning", "reasoning-deep"])
@pytest.mark.usefixtures("current_hermes")
def test_tuned_profile_sends_same_fields_after_upgrade(pm, home, install, ollama, preset):
    def capture_request(hermes):
        ollama.requests.clear()
        assert hermes("-p", "p", "chat", "-Q", "-q", "go").returncode == 0
        return list_agent_requests(ollama)[0]["model"], get_fields(list_agent_requests(ollama)[0])

    old = install("hermes")
    home.create_local_profile(
        "p", ollama.url, "thinker:30b", extra={"_config_version": 33, **NO_TOOLS}
    )
    pm.apply_preset(preset, "p", top_p=0.9, max_tokens=5000)
    before = capture_request(old)
    assert {"temperature", "top_p", "max_tokens", "reasoning_effort"} <= before[1].keys()

    current_hermes = install(HERMES_ENVIRONMENT_OVERRIDE)
    assert capture_request(current_hermes) == before
    current_hermes("-p", "p", "config", "migrate")
    assert home.read_config("p")["_config_version"] == current_hermes.rules.defaults.config_version
    assert capture_request(current_hermes) == before
    assert get_speed_independent_codes(pm.check("p")) == []


@pytest.mark.usefixtures("current_hermes")
def test_fix_repairs_settings_broken_by_upgrade(pm, home, install, ollama):
    install("hermes")
    extra = {"_config_version": 33, "platform_toolsets": {"cli": ["delegation"]}}
    home.create_local_profile("p", ollama.url, "roomy", provider="llamacpp", extra=extra)
    pm.set_delegate("p", model="plain", max_turns=50)

    current_hermes = install(HERMES_ENVIRONMENT_OVERRIDE)
    current_hermes("-p", "p", "config", "migrate")
    assert {"url-missing", "tuning-lost"} <= set(get_speed_independent_codes(pm.check("p")))
    assert get_speed_independent_codes(pm.check("p", fix=True)) == []
    ollama.requests.clear()
    assert current_hermes("-p", "p", "-z", "go").returncode == 0
    assert list_agent_requests(ollama)[0]["model"] == "roomy"
    assert home.read_config("p")["delegation"]["max_iterations"] == 50


def test_temperature_option_overrides_named_entry_and_request_overrides(
    pm, home, current_hermes, serve
):
    parent = SimulatedModel("m", num_ctx=131072, script=delegate_once)
    server = serve(parent, SimulatedModel("c", num_ctx=131072), make=FakeOpenAiServer)
    config = {
        "model": {"default": "m", "provider": "custom:mine"},
        "providers": {"mine": {"base_url": server.url, "extra_body": {"temperature": 0.7}}},
        "delegation": {"request_overrides": {"extra_body": {"temperature": 0.9}}},
        "platform_toolsets": {"cli": ["delegation"]},
    }
    home.create_profile("p", config)
    pm.set_route("p", temperature=0.2)
    pm.set_delegate("p", model="c", temperature=0.4)
    server.requests.clear()
    current_hermes("-p", "p", "-z", "go")
    assert {body["model"]: body["temperature"] for body in list_agent_requests(server)} == {
        "m": 0.2,
        "c": 0.4,
    }


def test_key_command_is_run_only_by_hermes(pm, home, current_hermes, serve, tmp_path):
    server, marker_file = serve(make=FakeOpenAiServer, key="from-a-command"), tmp_path / "ran"
    entry = {"base_url": server.url, "key_cmd": f"touch {marker_file}; echo from-a-command"}
    config = {"model": {"default": "m", "provider": "lab"}, "providers": {"lab": entry}}
    home.create_profile("p", config | NO_TOOLS)
    checked = pm.check("p", rehearse=True)
    assert get_speed_independent_codes(checked) == []
    assert "key_cmd, which profman does not run" in get_finding_text(checked, "not-checked")
    assert not marker_file.exists()
    assert "PONG" in current_hermes("-p", "p", "-z", "go").stdout


def test_check_rejects_persona_only_if_hermes_drops_it(pm, home, hermes, ollama):
    persona = {"SOUL.md": "Pretend you are a pirate."}
    home.create_local_profile("p", ollama.url, "roomy", extra=NO_TOOLS, files=persona)
    hermes("-p", "p", "-z", "go")
    is_loaded = persona["SOUL.md"] in str(list_chat_requests(ollama)[0])
    assert (
        is_loaded
        == (get_speed_independent_codes(pm.check("p"), "error") == [])
        == (not hermes.is_legacy)
    )


@pytest.mark.parametrize(
    ("manifest", "is_dropped"),
    [
        ("name: kit", True),
        ("name: kit\ndistribution_owned: [skills/, SOUL.md]", True),
        ("name: kit\ndistribution_owned: [skills/]", False),
        ("name: [kit", True),
    ],
)
def test_check_predicts_dropped_distribution_persona(
    pm, home, current_hermes, ollama, manifest, is_dropped
):
    files = {"SOUL.md": "Pretend you are a pirate.", "distribution.yaml": manifest}
    home.create_local_profile("p", ollama.url, "roomy", extra=NO_TOOLS, files=files)
    current_hermes("-p", "p", "-z", "go")
    assert (files["SOUL.md"] not in str(list_chat_requests(ollama)[0])) == is_dropped
    assert ("persona-blocked" in get_speed_independent_codes(pm.check("p"))) == is_dropped
    assert pm.create("copy", clone_from="p").saved
    assert get_speed_independent_codes(pm.check("copy"), "error") == [], (
        "a clone does not belong to the distribution"
    )


def test_list_profiles_matches_hermes_for_empty_directory(pm, home, hermes):
    home.create_profile("real", "timezone: UTC")
    home.get_directory("empty").mkdir()
    listed = hermes("profile", "list").stdout
    assert "real" in listed
    assert ("empty" in listed) == ("empty" in [row.name for row in pm.profiles().profiles])


def test_clone_copies_same_files_as_hermes(offline, home, current_hermes):
    env = "BUZZ_PRIVATE_KEY=a-key\nA2A_BEARER_TOKEN=a-token\nA2A_PORT=9\nGATEWAY_ALLOW_ALL_USERS=true\nKEPT=1\n"
    files = {"plugins/p/plugin.yaml": "name: p", "mem0.json": "{}", "models/weights.gguf": "…"}
    home.create_profile("default", {"memory": {"provider": "mem0"}}, env, files)
    for flag in ("--clone", "--clone-all"):
        current_hermes("profile", "create", f"theirs{flag}", flag, "--no-alias")
        offline.create(f"ours{flag}", clone=True, clone_all=flag == "--clone-all", alias=False)
        for name in (f"theirs{flag}", f"ours{flag}"):
            assert offline.load(name).dotenv == {"KEPT": "1"}
            assert [(home.get_directory(name) / file).exists() for file in files] == [
                True,
                True,
                False,
            ]


def test_check_matches_hermes_for_cidr_in_no_proxy(offline, home, hermes, serve):
    server, proxy = serve(make=FakeOpenAiServer), serve(make=FakeOpenAiServer)
    env = f"http_proxy={proxy.url.removesuffix('/v1')}\nNO_PROXY=127.0.0.0/8\n"
    home.create_local_profile("p", server.url, "m", env, context_length=65536, extra=NO_TOOLS)
    hermes("-p", "p", "-z", "go")
    assert (not list_chat_requests(server)) == (
        "proxy-in-the-way" in get_speed_independent_codes(offline.check("p"))
    )


def test_hermes_runs_cron_job_after_model_is_derived(pm, home, legacy_hermes, ollama):
    hermes = legacy_hermes
    home.create_local_profile(
        "p", ollama.url, "thinker:30b", extra={"platform_toolsets": {"cron": []}}
    )
    hermes("-p", "p", "cron", "create", "every 1h", "Say PONG", "--name", "digest")
    (job,) = json.loads(home.read_file("p", "cron/jobs.json"))["jobs"]
    assert job["model_snapshot"] == "thinker:30b"
    pm.apply_preset("reasoning", "p")
    ollama.requests.clear()
    hermes("-p", "p", "cron", "run", job["id"])
    hermes("-p", "p", "cron", "tick")
    assert {body["model"] for body in list_chat_requests(ollama)} == {"thinker:30b-ctx64k"}


def test_check_reports_tuning_lost_after_hermes_changes_model(cli, pm, home, hermes, liam):
    pm.apply_preset("reasoning", "liam")
    hermes("-p", "liam", "config", "set", "model.default", "roomy")
    assert "reasoning (lost)" in cli("list").out
    (fix,) = (finding.fix for finding in pm.check("liam").findings if finding.code == "tuning-lost")
    assert cli(*fix.split()[1:]).code == 0
    assert get_speed_independent_codes(pm.check("liam")) == []
    assert pm.load("liam").routes["main"].body["temperature"] == 0.2


@pytest.mark.parametrize("is_clone", [False, True])
def test_hermes_migration_preserves_settings_of_new_profile(
    pm, home, current_hermes, ollama, is_clone
):
    home.create_local_profile("default", ollama.url, "roomy", extra={"_config_version": 33})
    pm.create("p", clone=is_clone, model="roomy", toolsets="file,terminal", alias=False)
    pm.set_delegate("p", model="plain", max_turns=50)
    before = home.read_config("p")
    assert ("config-outdated" in get_speed_independent_codes(pm.check("p"))) == is_clone
    assert current_hermes("-p", "p", "config", "migrate").returncode == 0
    assert get_speed_independent_codes(pm.check("p", fix=is_clone)) == []
    for section in ("platform_toolsets", "delegation"):
        assert home.read_config("p")[section] == before[section]


def test_preset_lets_hermes_raise_max_tokens_on_retry(pm, home, current_hermes, serve):
    def think_until_limit_is_raised(body):
        is_agent = body["messages"][0]["role"] == "system"
        if is_agent and body.get("max_tokens", 0) < 8192:
            return SimulatedOutput("", "Hm.", finish_reason="length")
        return SimulatedOutput()

    server = serve(SimulatedModel("m", num_ctx=65536, script=think_until_limit_is_raised))
    home.create_local_profile("p", server.url, "m", extra=NO_TOOLS)
    pm.apply_preset("reasoning", "p")
    assert "PONG" in current_hermes("-p", "p", "-z", "go").stdout


def test_hermes_answers_after_fix_disables_rejected_default_effort(pm, home, current_hermes, serve):
    def reject_effort(body):
        return "Bad request" if "reasoning_effort" in body else ""

    server = serve(
        make=FakeOpenAiServer, listed={"context_length": 131072}, get_error=reject_effort
    )
    home.create_local_profile("p", server.url, "m", extra=NO_TOOLS)
    assert "PONG" not in current_hermes("-p", "p", "-z", "go").stdout
    assert get_speed_independent_codes(pm.check("p", fix=True)) == []
    assert "PONG" in current_hermes("-p", "p", "-z", "go").stdout
