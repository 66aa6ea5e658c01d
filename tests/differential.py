"""Record what a Hermes sends for each case, and compare that with what profman predicts.

A record holds request fields, hosts, fake API keys, tool names and sizes, and none of Hermes's text.
"""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest

from profman.hermes import prompt
from profman.hermes.prompt import count_request_characters
from profman.simulator import SimulatedModel
from tests import differential_cases as cases
from tests.fake_servers import FakeOpenAiServer, create_static_handler
from tests.real.scripts import delegate_once
from tests.support import get_finding_codes

ROUTE_CASES = {
    f"{slot}: {name}": (slot, *case)
    for slot, group in (
        ("main", cases.MAIN),
        ("delegate", cases.DELEGATE),
        ("fallback 1", cases.FALLBACK | cases.CURRENT_FALLBACK),
        ("delegation.fallback_providers[0]", cases.DELEGATE_FALLBACK),
    )
    for name, case in group.items()
}
CURRENT_CASES = [
    name
    for name in ROUTE_CASES
    if name.partition(": ")[2] in cases.CURRENT_FALLBACK | cases.DELEGATE_FALLBACK
]
"""The cases that only Hermes 1.0 supports."""
SHELL_VARIABLES = {"SHELL_KEY": "from-the-shell"}
_CONVERSATION_FIELDS = (
    "model",
    "messages",
    "tools",
    "stream",
    "stream_options",
    "session_id",
    "return_progress",
)
_UNCONDITIONAL_TOOLS = {
    "read_file",
    "terminal",
    "delegate_task",
    "memory",
    "skill_view",
    "kanban_list",
}
_BRIDGE_TOOLS = {"tool_search", "tool_describe", "tool_call"}


@contextmanager
def start_servers():
    """Yield two fake servers by their placeholders. Both pass Hermes's test for llama-server."""
    models = [SimulatedModel("m", script=delegate_once), SimulatedModel("c")]
    routes = {"/props": create_static_handler({"build_info": "b1"})}
    with (
        FakeOpenAiServer(*models, routes=routes) as first,
        FakeOpenAiServer(*models, routes=routes) as second,
    ):
        yield {"<A>": first, "<B>": second}


def fill_placeholders(text, servers):
    for placeholder, server in servers.items():
        port = server.url.removesuffix("/v1").rpartition(":")[2]
        text = text.replace(placeholder, server.url)
        text = text.replace(placeholder.replace(">", "_PORT>"), port)
    return text


def write_route_case(home, profile_name, case_name, servers):
    slot, config, dotenv = ROUTE_CASES[case_name]
    toolsets = "[delegation]" if slot.startswith("delegat") else "[]"
    config = f"{config.strip()}\nplatform_toolsets: {{cli: {toolsets}}}\n"
    if slot.startswith("fallback") and "agent:" not in config:
        config += "agent: {api_max_retries: 1}\n"  # the retries of the main model only take time
    home.create_profile(
        profile_name, fill_placeholders(config, servers), fill_placeholders(dotenv, servers)
    )


def write_toolset_case(home, profile_name, case_name, servers):
    config = fill_placeholders(cases.PLAIN + cases.TOOLS[case_name], servers)
    home.create_profile(profile_name, config, files={".no-bundled-skills": ""})


def get_fields(body):
    return {name: value for name, value in body.items() if name not in _CONVERSATION_FIELDS}


def find_request(servers, question):
    """Return the placeholder and the first request that asks `question`, or two Nones."""
    for placeholder, server in servers.items():
        for request in server.requests:
            body = request.body
            is_asked = body.get("messages", [{}])[-1].get("content") == question
            is_title_request = "response_format" in body
            if is_asked and not is_title_request and body["model"] != "gone":
                return placeholder, request
    return None, None


def record_route_case(hermes, profile_name, case_name, servers, skipped_mode=None):
    """Return what `hermes` sent in each mode, by the field of `show` that predicts it."""
    is_delegate = ROUTE_CASES[case_name][0].startswith("delegat")
    commands = {"one_shot_request": ("-z", "once")}
    if not is_delegate:  # `chat -q` may end before its delegate has started
        commands["request"] = ("chat", "-Q", "-q", "chat")
        commands.pop(skipped_mode, None)
    record = {}
    for mode, arguments in commands.items():
        hermes("-p", profile_name, *arguments, **SHELL_VARIABLES)
        host, request = find_request(servers, "Say PONG" if is_delegate else arguments[-1])
        record[mode] = request and {
            "host": host,
            "model": request.body["model"],
            "key": request.headers["authorization"].removeprefix("Bearer "),
            "fields": get_fields(request.body),
        }
    return record


def record_toolset_case(hermes, profile_name, servers):
    hermes("-p", profile_name, "chat", "-Q", "-q", "go")
    body = find_request(servers, "go")[1].body
    tools = {tool["function"]["name"]: len(json.dumps(tool)) for tool in body.get("tools", ())}
    return {"tools": tools, "size": count_request_characters(body)}


def assert_route_matches(profman, profile_name, case_name, servers, record):
    slot = ROUTE_CASES[case_name][0]
    shown = profman.show(profile_name, reveal=True).routes[slot]
    # Only a llamacpp route depends on a server, and other cases may name a hosted provider.
    is_offline = "llamacpp" not in case_name
    reported = get_finding_codes(replace(profman, offline=is_offline).check(profile_name))
    assert record, f"no mode was recorded for {case_name!r}"
    for mode, sent in record.items():
        if sent is None and profman.load(profile_name).rules.is_legacy:
            assert case_name in cases.LEGACY_FAILURE_CODES, (
                f"Hermes 0.19 sent no request for {case_name!r}; check reported {reported}"
            )
            assert cases.LEGACY_FAILURE_CODES[case_name] in reported
        elif sent is None or sent["key"] == "${SHELL_KEY}":
            assert cases.FAILURE_CODES[case_name] in reported
        elif not sent["model"]:
            assert "model-unset" in reported
        else:
            assert shown.base_url == servers[sent["host"]].url
            assert (shown.model, shown.api_key) == (sent["model"], sent["key"])
            assert getattr(shown, mode) == sent["fields"]
            assert "context-below-floor" not in reported


def assert_toolsets_match(profman, profile_name, case_name, record):
    shown = profman.show(profile_name)
    toolsets = profman.load(profile_name).rules.toolsets
    predicted = {tool for name in shown.toolsets for tool in toolsets[name]}
    sent = record["tools"].keys()
    assert sent - _BRIDGE_TOOLS <= predicted
    assert sent & _UNCONDITIONAL_TOOLS == predicted & _UNCONDITIONAL_TOOLS
    config = cases.TOOLS[case_name]
    if "all" not in config and "kanban" not in config:  # the sizes of rare toolsets are estimates
        assert shown.prompt_tokens == pytest.approx(
            prompt.estimate_token_count(record["size"]), rel=0.15
        )
