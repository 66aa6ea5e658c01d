"""Real Hermes compresses at the prompt size that `show` reports."""

import json

from profman.simulator import SimulatedModel, SimulatedOutput
from tests.fake_servers import FakeOpenAiServer
from tests.helpers.compression_cases import CASES
from tests.support import get_finding_text

MAX_FILE_TOKENS = 3000
PRINT_THRESHOLDS = """
import json, os, sys
from run_agent import AIAgent

url, *directories = sys.argv[1:]
thresholds = []
for directory in directories:
    os.environ["HERMES_HOME"] = directory
    agent = AIAgent(
        model="qwen3:8b", provider="custom", base_url=url, api_key="made-up",
        enabled_toolsets=[], quiet_mode=True, skip_context_files=True, skip_memory=True,
    )
    thresholds.append(agent.context_compressor.threshold_tokens)
print(json.dumps(thresholds))
"""


def test_show_matches_threshold_of_hermes_agent(offline, home, hermes, serve):
    url = serve(SimulatedModel("qwen3:8b"), make=FakeOpenAiServer).url
    expected = {}
    for index, case in enumerate(CASES.values()):
        home.create_profile(f"case{index}", case.build_config(url))
        expected[f"case{index}"] = case.legacy_threshold if hermes.is_legacy else case.threshold
    home.create_local_profile("raised", url, "qwen3:8b", context_length=131_072)
    offline.set_route("raised", max_tokens=8192, compress_at=110_000)
    expected["raised"] = 110_000
    directories = map(home.get_directory, expected)
    result = hermes("-c", PRINT_THRESHOLDS, url, *directories, program="python")
    assert result.returncode == 0, result.stderr
    thresholds = json.loads(result.stdout.splitlines()[-1])
    assert dict(zip(expected, thresholds, strict=True)) == expected
    assert {name: offline.show(name).routes["main"].compress_at for name in expected} == expected


def create_reading_script(prompt_sizes, max_prompt_size):
    """Return a script that reads files until the prompt has `max_prompt_size` tokens or shrinks.

    It appends the token count that the simulator reports for each prompt to `prompt_sizes`.
    """

    def read_next_file(body):
        if not body.get("tools"):
            return SimulatedOutput("The files were read.")
        size = len(json.dumps([body["messages"], body["tools"]])) // 4
        prompt_sizes.append(size)
        if size >= max_prompt_size or size < max(prompt_sizes):
            return SimulatedOutput()
        arguments = json.dumps({"path": f"file{len(prompt_sizes)}.txt"})
        return SimulatedOutput("", tool_calls=(("read_file", arguments),))

    return read_next_file


def test_hermes_compresses_conversation_at_reported_sizes(offline, home, current_hermes, serve):
    for index in range(30):
        lines = (f"{index} {number} " + "lorem ipsum " * 40 for number in range(20))
        (home.path.parent / f"file{index}.txt").write_text("\n".join(lines))

    def run_turn(name, compress_at):
        sizes = []
        model = SimulatedModel("m", num_ctx=65_536, script=create_reading_script(sizes, 56_000))
        with_context = {"context_length": 65_536, "files": {".no-bundled-skills": ""}}
        home.create_local_profile(
            name, serve(model, make=FakeOpenAiServer).url, "m", **with_context
        )
        offline.set_route(name, toolsets="file", compress_at=compress_at)
        current_hermes("-p", name, "chat", "-Q", "-q", "go")
        return sizes

    with current_hermes.serve_profile("early"):
        sizes = run_turn("early", 30_000)
    assert sizes[-1] < 30_000 - MAX_FILE_TOKENS < max(sizes) < 30_000

    with current_hermes.serve_profile("late"):
        sizes = run_turn("late", 64_000)
        assert 55_705 < sizes[-1] < 60_000
        current_hermes("-p", "late", "chat", "-Q", "-c", "-q", "again")
        assert sizes[-1] < 30_000
        assert "55,705" in get_finding_text(offline.show("late"), "compression-ineffective")
