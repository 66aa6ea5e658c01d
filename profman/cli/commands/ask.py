"""The `ask` command."""

import io
import sys
from dataclasses import replace
from typing import Annotated

from typer import Argument

from profman.agent.runner import Answer
from profman.cli import output, render
from profman.cli.options import (
    TIMEOUT_FLAGS,
    ProfileOrActive,
    complete_profile,
    declare_flag,
    declare_option,
)
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.features import ask
from profman.findings import ProfmanError, Report
from profman.formats.text import decode_utf8, find_close_matches, normalize_file_text
from profman.hermes import layout
from profman.store.files import MAX_PROMPT_BYTES

_MAX_UTF8_CHARACTER_BYTES = 4
_MAX_EVENT_LENGTH = 400
_TYPO_SIMILARITY = 0.8


def _render_answer(result: Answer) -> None:
    if result.answer:
        print_line(result.answer)
    render.print_findings_to_stderr(result)


def _read_piped_text(invocation: Invocation) -> str:
    if not isinstance(sys.stdin, io.TextIOWrapper) or sys.stdin.isatty():
        return ""
    invocation.spinner.set_stage("Reading standard input")
    return normalize_file_text(
        decode_utf8(
            sys.stdin.buffer.read(MAX_PROMPT_BYTES + _MAX_UTF8_CHARACTER_BYTES), "The prompt"
        )
    )


def _is_question(invocation: Invocation, argument: str, piped_text: str) -> bool:
    """Return whether the only positional `argument` is the prompt rather than a profile name.

    Raises `ProfmanError` if it is probably a misspelled profile name.
    """
    if invocation.selector.option_value or not layout.NAME.fullmatch(argument.lower()):
        return True
    if invocation.selector.is_profile(argument):
        return False
    if piped_text.strip() or find_close_matches(
        argument, invocation.selector.root.list_profile_names(), cutoff=_TYPO_SIMILARITY
    ):
        (missing,) = invocation.selector.root.create_missing_profile_error(argument).findings
        fix = "If that argument is the prompt, specify the profile with -p NAME."
        raise ProfmanError(replace(missing, fix=fix))
    return True


@register_command("ask", _render_answer, 'ask nemo "What is the capital of France?"', TIMEOUT_FLAGS)
def run_ask(
    invocation: Invocation,
    profile: ProfileOrActive = None,
    prompt: Annotated[
        str,
        Argument(
            metavar="[PROMPT]", help="Piped text is appended to the prompt.", show_default=False
        ),
    ] = "-",
    then: list[str] | None = declare_option(
        "PROFILE", "Pass only the answer to this profile.", complete=complete_profile
    ),
    tools: bool = declare_flag(
        "--tools", help="Offer a clock, a calculator, read-only files and the delegate."
    ),
    salvage: bool = declare_flag(
        "--salvage", help="If the model stops inside its thinking, use its conclusion."
    ),
    quiet: bool = declare_flag("--quiet", "-q", help="Do not show thinking or tool calls."),
) -> Report:
    """Send a prompt to a profile. Print thinking to stderr and the answer to stdout."""
    piped_text = _read_piped_text(invocation)
    if profile and prompt == "-" and _is_question(invocation, profile, piped_text):
        prompt = profile
        profile = None
    name = invocation.selector.select_one(profile)
    parts = ["" if prompt == "-" else prompt, piped_text]
    is_line_open = False

    def end_line() -> None:
        nonlocal is_line_open
        if is_line_open:
            output.print_line(err=True)
        is_line_open = False

    def print_event(event: str, text: str) -> None:
        nonlocal is_line_open
        invocation.spinner.stop()
        if event == "thinking":
            output.print_line(output.style_text(text, dim=True), err=True, end="")
            is_line_open = True
        else:
            end_line()
            prefix = {"tool": "→ ", "result": "← "}.get(event, "")
            line = " ".join(text[:_MAX_EVENT_LENGTH].split())[: output.get_wrap_width() - 2]
            output.print_line(output.style_text(prefix + line, "cyan"), err=True)

    def report_progress(stage: str) -> None:
        end_line()
        invocation.spinner.set_stage(stage)

    try:
        return ask.ask_profile(
            replace(invocation.options, progress=report_progress),
            name,
            "\n\n".join(part for part in parts if part.strip()),
            then=then or (),
            tools=tools,
            salvage=salvage,
            listen=None if quiet or invocation.as_json else print_event,
        )
    finally:
        end_line()
