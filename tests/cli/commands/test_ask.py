"""Tests of `profman.cli.commands.ask`."""

import subprocess

from profman.simulator import SimulatedOutput
from tests.helpers.scripted_models import serve_scripted_model
from tests.support import PROFMAN, list_chat_requests


def test_ask_prints_answer_to_stdout_and_thinking_to_stderr(home, serve):
    server = serve_scripted_model(home, serve, SimulatedOutput("Paris \x1b[2J", "Hmm"))
    outcome = subprocess.run(
        [*PROFMAN, "ask", "p"], input="Où ?\n", capture_output=True, encoding="utf-8"
    )
    assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "Paris \\x1b[2J\n", "Hmm\n")
    assert list_chat_requests(server)[0]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Où ?\n"},
    ]


def test_ask_appends_stdin_to_prompt(liam, ollama):
    subprocess.run([*PROFMAN, "ask", "liam", "Review this"], input=b"a diff\n", check=True)
    assert list_chat_requests(ollama)[-1]["messages"][-1]["content"] == "Review this\n\na diff\n"
