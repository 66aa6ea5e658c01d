"""Measure what each part adds to real Hermes's first request, and update the bundled table.

bash .ci/isolated .venv/bin/python -m tests.real.prompt_sizes HERMES_ENVIRONMENT
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from profman.hermes import versions
from profman.hermes.prompt import count_request_characters
from profman.simulator import SimulatedModel
from tests.fake_servers import FakeOpenAiServer
from tests.real.hermes import Hermes, stop_processes
from tests.support import Home, list_chat_requests

LEAN = ["file", "terminal"]
SEARCH_TOOLS = ("tool_search", "tool_describe", "tool_call")
TOOLSETS_WITH_TEXT = ("memory", "session_search", "skills")
TABLE = Path(versions.__file__).parent / "tables/prompt-sizes.json"


def record_request(hermes, toolsets, *, model="m", is_search_enabled=False):
    """Return the first request of a chat that has `toolsets` and no skills."""
    with FakeOpenAiServer(SimulatedModel(model, num_ctx=131072)) as server:
        extra = {
            "platform_toolsets": {"cli": toolsets},
            "auxiliary": {"title_generation": {"enabled": False}},
            "tools": {"tool_search": {"enabled": "auto" if is_search_enabled else "off"}},
        }
        files = {"SOUL.md": ".", ".no-bundled-skills": ""}
        hermes.home.create_local_profile("p", server.url, model, extra=extra, files=files)
        result = hermes("-p", "p", "chat", "-Q", "-q", "go", "--source", "cli")
        assert result.returncode == 0, result.stdout + result.stderr
        return list_chat_requests(server)[0]


def measure_text(request):
    return count_request_characters({"messages": request["messages"]})


def measure_tools(request):
    return {
        tool["function"]["name"]: count_request_characters({"tools": [tool]})
        for tool in request.get("tools", ())
    }


def measure_sizes(hermes):
    """Return the sizes of the fixed text, of the text of each toolset, and of each tool."""
    bare_size = measure_text(record_request(hermes, []))
    lean_size = measure_text(record_request(hermes, LEAN))
    text_sizes = {"with no tools": bare_size, "with any tool": lean_size - bare_size}
    enforcement_size = measure_text(record_request(hermes, LEAN, model="glm")) - lean_size
    both_size = measure_text(record_request(hermes, LEAN, model="grok")) - lean_size
    if not hermes.is_legacy:
        execution_size = measure_text(record_request(hermes, LEAN, model="kimi")) - lean_size
        enforcement_size = both_size - execution_size
    text_sizes["tool_use_enforcement"] = enforcement_size
    text_sizes["execution_guidance"] = both_size - enforcement_size
    search_tools = measure_tools(record_request(hermes, LEAN, is_search_enabled=True))
    text_sizes["tool_search"] = sum(search_tools.get(name, 0) for name in SEARCH_TOOLS)
    toolset_sizes = {}
    for name in TOOLSETS_WITH_TEXT:
        toolset_sizes[name] = measure_text(record_request(hermes, [*LEAN, name])) - lean_size
    rules = hermes.rules
    tool_sizes = {tool: 0 for name in rules.default_toolsets for tool in rules.toolsets[name]}
    tool_sizes |= measure_tools(record_request(hermes, ["hermes-cli"]))
    return {"text": text_sizes, "toolset_text": toolset_sizes, "tools": tool_sizes}


def main():
    environment = Path(sys.argv[1])
    os.environ["PATH"] = os.pathsep.join([str(environment / "bin"), os.defpath])
    with tempfile.TemporaryDirectory() as user_directory:
        hermes = Hermes(environment, Home(Path(user_directory, ".hermes")))
        try:
            sizes = measure_sizes(hermes)
        finally:
            stop_processes(hermes.home)
    table = json.loads(TABLE.read_text()) | {hermes.rules.version: sizes}
    TABLE.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
