"""SmolLM3-3B, which is trained to reason, on real Ollama. `tests.benchmark_model` times it."""

import os
import sqlite3
import tempfile
from contextlib import closing

import pytest

from tests.real.conftest import run_ollama_with_reasoning_model
from tests.real.hermes import list_processes
from tests.support import get_finding_codes

QUESTION = (
    "A train leaves at 21:47 and travels for 4 hours and 38 minutes. At what time does it arrive?"
)
TURN_TIMEOUT_SECONDS = 7200

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("PROFMAN_TEST_REASONER"),
        reason="takes up to half an hour on two cores: set PROFMAN_TEST_REASONER=1",
    ),
    pytest.mark.xdist_group("reasoner"),
]


@pytest.fixture(scope="module")
def url(stack, tmp_path_factory):
    with run_ollama_with_reasoning_model(stack, tmp_path_factory.mktemp("reasoner")) as url:
        yield url


def read_last_reply(profile_directory):
    """Return the thinking and the answer that Hermes stored for its last reply."""
    query = "select reasoning, content from messages where role = 'assistant' order by id desc"
    with closing(sqlite3.connect(profile_directory / "state.db")) as database:
        return database.execute(query).fetchone()


def test_hermes_returns_thinking_and_answer_after_readme_commands(
    cli, home, hermes, url, tmp_path, monkeypatch
):
    scratch_directory = tmp_path / "scratch"
    scratch_directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch_directory))
    monkeypatch.setenv("PROFMAN_SERVERS", url)
    assert hermes("profile", "create", "liam", "--no-alias").returncode == 0
    for key, value in {"default": "smollm3", "provider": "custom", "base_url": url}.items():
        assert hermes("-p", "liam", "config", "set", f"model.{key}", value).returncode == 0

    for command in (
        "create nemo --clone-from liam",
        "preset apply reasoning nemo --model smollm3",
        "delegate set liam --to nemo",
        "route set nemo --toolsets lean",
    ):
        outcome = cli(*command.split())
        assert outcome.code == 0, outcome.text
        print(outcome.text)
    assert [process for process in list_processes(home) if "hermes" in process.name()] == []
    assert list(scratch_directory.iterdir()) == []

    turn = hermes("-p", "nemo", "-z", QUESTION, timeout=TURN_TIMEOUT_SECONDS)
    thinking, answer = read_last_reply(home.get_directory("nemo"))
    print(thinking, answer, sep="\n---\n")
    assert turn.returncode == 0, turn
    assert thinking
    assert "2:25" in answer


def test_ask_returns_thinking_and_doctor_reports_no_error_for_reasoning_model(pm, url):
    pm.create("nemo", preset="reasoning", model="smollm3", base_url=url, runtime="hermes")
    answer = pm.ask("nemo", "What is the capital of France?")
    assert "Paris" in answer.answer
    assert answer.thinking
    assert get_finding_codes(pm.doctor("nemo"), "error") == []
