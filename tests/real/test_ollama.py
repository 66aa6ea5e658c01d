"""Commands against a real Ollama, with real Hermes where a profile must run."""

import subprocess
from datetime import datetime

import pytest

from tests.real.conftest import RecordingProxy, call_ollama_api
from tests.real.findings import get_speed_independent_codes
from tests.support import PROFMAN, assert_rejected, list_chat_requests

QUESTION = "What is the capital of France?"
NO_TOOLSETS = {"platform_toolsets": {"cli": []}}


def get_served_context_length(url):
    return call_ollama_api(url, "/api/ps")["models"][0]["context_length"]


def list_model_names(url):
    return {model["name"] for model in call_ollama_api(url, "/api/tags")["models"]}


def list_agent_requests(recorder):
    return [
        body
        for body in list_chat_requests(recorder)
        if body.get("stream") and body["messages"][0]["role"] == "system"
    ]


@pytest.mark.parametrize(
    ("model", "errors", "warnings"),
    [
        ("smol-tools", [], []),
        ("smol-think", [], []),
        ("smol-caller", [], []),
        ("smol-inline", [], ["think-tags"]),
        ("smol-notools", ["tools-refused"], []),
        ("smol-faketools", ["tools-dropped"], []),
        ("smol-parser", ["tools-dropped", "no-answer"], []),
        ("smol-blackhole", ["no-answer"], []),
        ("smol-tools-4k", ["window-too-small"], []),
        ("smol-long", ["tools-refused", "window-too-small"], []),
        ("smol", ["tools-refused", "model-too-small"], []),
        ("smol-clamped", ["model-too-small"], []),
    ],
)
@pytest.mark.usefixtures("old_hermes")
def test_check_reports_expected_finding_codes_for_each_ollama_model(
    pm, home, ollama_url, model, errors, warnings
):
    home.create_local_profile("p", ollama_url, model, context_length=65536, max_tokens=256)
    result = pm.check("p")
    assert (
        get_speed_independent_codes(result, "error"),
        get_speed_independent_codes(result, "warning"),
        get_speed_independent_codes(result, "note"),
    ) == (
        errors,
        warnings,
        [],
    )


def test_hermes_runs_cloned_profile_with_reasoning_preset(cli, home, hermes, serve, ollama_url):
    recorder = serve(ollama_url, make=RecordingProxy)
    home.create_local_profile("liam", recorder.url, "smol-tools", extra=NO_TOOLSETS)
    for arguments in (
        "create nemo --clone-from liam",
        "preset apply reasoning nemo --model smol-tools-4k",
        "persona set nemo reasoner",
        "delegate set liam --model smol-tools-4k",
        "delegate set liam --to nemo",
    ):
        outcome = cli(*arguments.split())
        assert outcome.code == 0, outcome.text
    call_ollama_api(ollama_url, "/api/generate", {"model": "smol-tools-4k"})
    assert get_served_context_length(ollama_url) == 4096
    recorder.requests.clear()

    turn = hermes("-p", "nemo", "chat", "-q", QUESTION, "-Q")

    assert (turn.returncode, "Paris" in turn.stdout) == (0, True), turn
    request = list_agent_requests(recorder)[0]
    assert (request["model"], request["temperature"]) == ("smol-tools-4k-ctx64k", 0.2)
    assert home.read_file("nemo", "SOUL.md").strip() in request["messages"][0]["content"]
    assert get_served_context_length(ollama_url) >= 64000


def test_standalone_profile_is_served_8192_token_context(pm, ollama_url, monkeypatch):
    monkeypatch.setenv("PROFMAN_SERVERS", ollama_url)
    pm.create("solo", preset="reasoning", model="smol-tools-4k")
    route = pm.load("solo").routes["main"]
    assert (route.timeout, route.context, route.body["temperature"], route.max_turns) == (
        300,
        8192,
        0.2,
        30,
    )
    assert pm.ask("solo", QUESTION).status == "completed"
    assert get_served_context_length(ollama_url) == 8192
    assert not pm.apply_preset("reasoning", "solo").saved
    assert pm.ask("solo", "word " * 9000).status == "overflow"


def test_rejected_create_leaves_no_derived_model(pm, home, ollama_url):
    before = list_model_names(ollama_url)
    with assert_rejected("tools-refused", home):
        pm.create("p", runtime="hermes", model="smol-long", base_url=ollama_url, max_tokens=64)
    assert list_model_names(ollama_url) == before


def test_fix_repairs_profile_configured_with_hermes_commands(cli, home, hermes, serve, ollama_url):
    recorder = serve(ollama_url, make=RecordingProxy)
    home.create_profile("default", NO_TOOLSETS)
    assert hermes("profile", "create", "nemo", "--clone", "--no-alias").returncode == 0
    settings = {
        "model.default": "smol-tools-4k",
        "model.provider": "ollama",
        "model.base_url": recorder.url,
        "terminal.timeout": 300,
        "model.context_length": 8192,
        "model.temperature": 0.2,
        "agent.max_turns": 30,
    }
    for key, value in settings.items():
        assert hermes("-p", "nemo", "config", "set", key, value).returncode == 0
    assert hermes("-p", "nemo", "chat", "-q", QUESTION, "-Q").returncode != 0

    checked = cli("check", "nemo")
    assert (checked.code, "Hermes will not start" in checked.out) == (1, True)
    repaired = cli("check", "nemo", "--fix")
    assert repaired.code == 0, repaired.text
    recorder.requests.clear()

    assert hermes("-p", "nemo", "chat", "-q", QUESTION, "-Q").returncode == 0
    assert list_agent_requests(recorder)[0]["temperature"] == 0.2
    assert get_served_context_length(ollama_url) == 65536


@pytest.fixture
def create_standalone_profile(home, ollama_url):
    def create_profile(model, context=None, **extra):
        keys = {"max_tokens": 128} | ({"context_length": context} if context else {})
        home.create_local_profile(
            "p",
            ollama_url,
            model,
            extra=extra,
            files={"profman.toml": 'runtime = "standalone"'},
            **keys,
        )
        return "p"

    return create_profile


@pytest.mark.parametrize("model", ["smol-think", "smol-inline"])
def test_ask_writes_thinking_to_stderr(cli, create_standalone_profile, model):
    outcome = cli("ask", create_standalone_profile(model), QUESTION)
    assert (outcome.code, outcome.out.strip(), outcome.err.strip()) == (
        0,
        "Paris",
        "I should answer briefly.",
    )


def test_ask_reports_ended_early_for_model_without_answer(cli, create_standalone_profile):
    outcome = cli("ask", create_standalone_profile("smol-blackhole"), QUESTION, "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["answer"]) == (1, "ended_early", "")


def test_ask_stops_tool_loop_at_max_turns(pm, create_standalone_profile):
    def get_weather() -> str:
        """Get the weather."""
        return "What is the weather in Paris?"

    answer = pm.ask(
        create_standalone_profile("smol-caller", agent={"max_turns": 3}),
        "What is the weather in Paris?",
        tools=[get_weather],
    )
    assert (answer.tool_calls, "max-turns" in get_speed_independent_codes(answer)) == (
        ["get_weather"] * 3,
        True,
    )


def test_ask_stops_standard_tools_at_max_turns(cli, create_standalone_profile, monkeypatch):
    class FrozenDatetime(datetime):
        now = staticmethod(lambda: datetime(2027, 1, 2, 18, 6, 35))

    monkeypatch.setattr(
        "profman.agent.standard_tools.datetime", FrozenDatetime
    )  # makes the replies deterministic
    outcome = cli(
        "ask",
        create_standalone_profile("smol-caller", agent={"max_turns": 2}),
        "What is the weather in Paris?",
        "--tools",
        "--json",
    )
    assert (outcome.json["tool_calls"], outcome.json["status"]) == (
        ["current_time"] * 2,
        "max_turns",
    )


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("smol-blackhole", "no-answer"),
        ("smol-faketools", "tools-dropped"),
        ("smol-tools-4k", "window-too-small"),
    ],
)
def test_doctor_reports_cause_for_faulty_model(pm, create_standalone_profile, model, cause):
    diagnosis = pm.doctor(create_standalone_profile(model, context=8192))
    assert (diagnosis.ok, diagnosis.cause) == (False, cause), diagnosis.steps


def test_demo_succeeds_on_real_server(ollama_url):
    outcome = subprocess.run(
        [*PROFMAN, "demo", "--base-url", ollama_url, "--model", "smol-think"],
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome


def test_compare_leaves_no_model_and_prune_removes_an_unused_one(pm, home, ollama_url):
    limit = {"base_url": ollama_url, "extra_body": {"max_tokens": 16}}
    home.create_local_profile("p", ollama_url, "smol-tools", extra={"providers": {"limit": limit}})
    before = list_model_names(ollama_url)
    result = pm.compare("p", models="smol-long", samples=1)
    assert [(c.runs, c.memory > 10**8) for c in result.candidates] == [(8, True)] * 2
    assert list_model_names(ollama_url) == before

    pm.set_route("p", top_k=3)
    assert pm.prune_models(ollama_url).models == []
    pm.undo()
    assert [model.name for model in pm.prune_models(ollama_url).models] == ["smol-tools-ctx64k-k3"]
    assert list_model_names(ollama_url) == before


def test_check_proves_tool_support_from_rendered_prompt(pm, home, ollama_url):
    with RecordingProxy(ollama_url) as recorder:
        home.create_local_profile("p", recorder.url, "smol-think")
        report = pm.check("p")
    tool_requests = [body for body in list_chat_requests(recorder) if "tools" in body]
    assert [body.get("_debug_render_only") for body in tool_requests] == [True]
    assert "receives tools" in report.verified[0]
    assert report.speed


def test_check_warns_of_model_whose_calls_ollama_misnames(pm, home, ollama_url):
    def get_called_name(*tool_names):
        body = {
            "model": "smol-caller",
            "messages": [{"role": "user", "content": "What is the weather in Paris?"}],
            "tools": [{"type": "function", "function": {"name": name}} for name in tool_names],
            "options": {"temperature": 0, "num_predict": 40},
            "stream": False,
        }
        reply = call_ollama_api(ollama_url, "/api/chat", body)
        return reply["message"]["tool_calls"][0]["function"]["name"]

    assert get_called_name("get_weather", "get_time") == "get_weather"
    assert get_called_name("get_weather", "tool_call") == "tool_call"
    home.create_local_profile("p", ollama_url, "smol-caller", context_length=65536)
    assert "tools-misnamed" in get_speed_independent_codes(pm.check("p"), "warning")
