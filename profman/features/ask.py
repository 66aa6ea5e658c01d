"""`ask` and `request_settings`: run a profile's model, or configure another client for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profman.agent.runner import (
    Answer,
    Listener,
    Runner,
    build_client_fields,
    require_runnable_route,
)
from profman.agent.standard_tools import build_standard_tools
from profman.agent.tools import Tool
from profman.finding_codes import FindingCode
from profman.findings import build_error, create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.hermes.providers import NO_KEY
from profman.hermes.route import DELEGATE, MAIN
from profman.pipeline.context import Context, Names, feature, to_name_list
from profman.profile import Profile
from profman.store import files
lazy from profman.servers.registry import build_api_endpoint

Functions = Sequence[Callable[..., Any]]


@dataclass(frozen=True)
class RequestSettings:
    """The settings that an OpenAI-compatible client needs to send a profile's requests."""

    base_url: str
    api_key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    model: str
    extra_body: dict[str, Any]
    """Additional request fields, such as the temperature, `max_tokens` and the effort."""
    system_prompt: str
    timeout: float
    context: int | None
    max_turns: int | None


@feature
def get_request_settings(context: Context, name: str, slot: str = "main") -> RequestSettings:
    """Return the settings with which an OpenAI-compatible client can use a profile.

    Args:
        name: The profile name.
        slot: A key of `Profile.routes`, such as `"main"` or `"delegate"`.

    Returns:
        The URL, API key, headers, model and request fields. Only the main slot has a system prompt.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed; `key-unset` if it has no such slot; `model-unset` or
            `route-unsupported` if profman cannot run the route; the code of an error in the route,
            such as `url-missing`.
    """
    profile = context.root.read_profile(name)
    if (route := profile.routes.get(slot)) is None:
        raise create_error(
            FindingCode.KEY_UNSET,
            f"{profile.name} has no slot {slot}. Available slots: {', '.join(profile.routes)}.",
        )
    require_runnable_route(route)
    endpoint = build_api_endpoint(route)
    return RequestSettings(
        base_url=endpoint.url,
        api_key=route.api_key or NO_KEY,
        headers=route.headers,
        model=route.model,
        extra_body=build_client_fields(route),
        system_prompt=profile.persona.strip() if slot == MAIN else "",
        timeout=route.timeout,
        context=route.context,
        max_turns=route.max_turns,
    )


@feature
def ask_profile(
    context: Context,
    name: str,
    prompt: str,
    *,
    then: Names = (),
    tools: bool | Functions = False,
    salvage: bool = False,
    listen: Listener | None = None,
) -> Answer:
    """Send a prompt to a profile's model, and run its tool calls until it answers.

    Args:
        name: The profile name.
        prompt: The user message, at most 4 MiB.
        then: Profiles to run afterwards, in order. Each receives only the previous answer.
        tools: `True` for the built-in tools, or the functions to offer as tools.
        salvage: Whether to use the conclusion of the thinking if the reply ends inside it.
        listen: A callback that receives an event (`thinking`, `tool`, `result`, `retry` or
            `handover`) and its text.

    Returns:
        The last answer, with the findings and the usage of all profiles that ran.

    Raises:
        ProfmanError: `profile-missing` if the profile does not exist; `file-unparsable` if one of
            its files cannot be parsed; `usage` if `prompt` is empty, a tool is invalid or `offline`
            is set; `file-too-large` if `prompt` exceeds the limit; `model-unset`, `model-missing`,
            `route-unsupported` or `server-unreachable` if the model cannot be run.
    """
    names = [name, *to_name_list(then)]
    profiles = [context.root.read_profile(name) for name in names]
    if not prompt.strip():
        raise create_error(
            FindingCode.USAGE,
            "The prompt is empty.",
            "Pass the prompt as an argument or on standard input.",
        )
    if len(prompt.encode(errors="replace")) > files.MAX_PROMPT_BYTES:
        raise create_error(
            FindingCode.FILE_TOO_LARGE,
            "The prompt exceeds the size limit of 4 MiB.",
            "Shorten the prompt.",
        )
    runners = [
        Runner(context.servers, profile.routes[MAIN], profile.persona, listen)
        for profile in profiles
    ]
    total = Answer()
    for index, (profile, runner) in enumerate(zip(profiles, runners, strict=True)):
        has_thinking_leak = any(
            finding.code == FindingCode.THINKING_LEAK for finding in total.findings
        )
        if total.salvaged or has_thinking_leak:
            message = f"The answer was not passed to {profile.name}, since it may contain thinking."
            fix = build_fix(Operation.DOCTOR, profile=names[index - 1])
            total.findings.append(build_error(FindingCode.THINKING_LEAK, message, fix))
        if not total.ok:
            break
        if index and listen:
            listen("handover", f"Passing the answer to {profile.name}.")
        offered_tools = _build_tools(context, profile, tools, listen)
        answer = runner.run_prompt(
            total.answer if index else prompt, offered_tools, salvage=salvage
        )
        total = _merge_answers(total, answer, profile.name)
    return total


def _build_tools(
    context: Context, profile: Profile, requested: bool | Functions, listen: Listener | None
) -> list[Tool]:
    """Return the tools that `requested` selects. `True` selects the built-in tools."""
    if requested is not True:
        return [Tool.from_function(function) for function in requested or ()]
    tools = [
        Tool.from_function(function) for function in build_standard_tools(Path.cwd(), context.root)
    ]

    def delegate(task: str) -> str:
        """Hand a hard task to another model. It sees only the task, so state everything it needs."""
        answer = Runner(context.servers, profile.routes[DELEGATE], listener=listen).run_prompt(
            task, tools
        )
        errors = [
            finding
            for finding in answer.findings
            if finding.level == "error" or finding.code == FindingCode.THINKING_LEAK
        ]
        if errors:
            raise RuntimeError(f"the delegate failed: {errors[0].message}")
        return answer.answer

    if DELEGATE in profile.routes:
        return [*tools, Tool.from_function(delegate)]
    return tools


def _merge_answers(previous: Answer, latest: Answer, profile: str) -> Answer:
    """Add the findings, thinking and usage of `previous` to `latest`, and return `latest`."""
    latest.findings = previous.findings + [
        finding.with_location(profile) for finding in latest.findings
    ]
    latest.thinking = "\n\n".join(filter(None, (previous.thinking, latest.thinking)))
    latest.tool_calls = previous.tool_calls + latest.tool_calls
    latest.turns += previous.turns
    latest.prompt_tokens += previous.prompt_tokens
    latest.completion_tokens += previous.completion_tokens
    return latest
