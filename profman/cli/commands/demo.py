"""The `demo` command, which runs real commands in a temporary root directory."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import NamedTuple

from profman.cli import output
from profman.cli.options import declare_option
from profman.cli.registry import Invocation, register_command
from profman.features import models
from profman.finding_codes import FindingCode
from profman.findings import (
    EXIT_FAILURE,
    EXIT_INTERRUPTED,
    EXIT_UNREACHABLE,
    Report,
    build_error,
    create_error,
)
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix
from profman.fixes.formatting import join_shell_args
from profman.hermes import secrets
lazy from profman.cli.main import run_cli
lazy from profman.simulator import SimulatedModel, Simulator

_REASONING_MODEL = "nemotron-3-nano:30b"
_GENERAL_MODEL = "llama3.1:8b"


class _DemoStep(NamedTuple):
    comment: str
    command_template: str
    expected_exit_code: int = 0


class _DemoServer(NamedTuple):
    url: str
    parent_model: str
    reasoning_model: str


_STEPS = (
    _DemoStep(
        "Start with one profile, as you may have now.",
        "create liam --runtime hermes --model {parent_model} --base-url {url} "
        "--max-tokens 4096 --no-alias",
    ),
    _DemoStep("Clone it.", "create nemo --clone-from liam --no-alias"),
    _DemoStep(
        "A setting that would prevent Hermes from starting is rejected.",
        "preset apply reasoning nemo --context 8192",
        expected_exit_code=EXIT_FAILURE,
    ),
    _DemoStep(
        "The preset writes the keys that work.",
        "preset apply reasoning nemo --model {reasoning_model}",
    ),
    _DemoStep("Let liam delegate hard tasks to nemo's model.", "delegate set liam --to nemo"),
    _DemoStep("", "list"),
)


@dataclass(kw_only=True)
class DemoResult(Report):
    """The result of `demo`. `commands` has each command line that ran, with its exit code."""

    simulated: bool
    commands: list[dict[str, object]]


def _render_demo(result: DemoResult) -> None:
    output.print_findings(result.findings, err=True)
    if result.ok:
        output.print_line(
            "\nThe temporary directory was removed. To list your models: profman models"
        )


@register_command("demo", _render_demo, "demo")
def run_demo(
    invocation: Invocation,
    base_url: str | None = declare_option("URL", "Use this real server."),
    model: str | None = declare_option(
        "NAME", "The model on that server. Default: a Hermes-compatible model."
    ),
) -> Report:
    """Demonstrate profile setup in a temporary directory, including one rejected change."""
    result = DemoResult(simulated=not base_url, commands=[])
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="profman-demo-"))
        if invocation.as_json:
            stack.enter_context(redirect_stdout(io.StringIO()))
            stack.enter_context(redirect_stderr(io.StringIO()))
        if base_url:
            server = stack.enter_context(_use_real_server(invocation, base_url, model))
        else:
            server = stack.enter_context(_start_simulated_server())
        for step in _STEPS:
            args = [token.format_map(server._asdict()) for token in step.command_template.split()]
            _print_step(step.comment, args)
            code = run_cli([*args, "--home", home])
            result.commands.append(
                {"command": join_shell_args("profman", *args), "exit_code": code}
            )
            if code == EXIT_INTERRUPTED:
                raise KeyboardInterrupt
            if code != step.expected_exit_code:
                cause = FindingCode.DEMO_STOPPED
                if code == EXIT_UNREACHABLE:
                    cause = FindingCode.SERVER_UNREACHABLE
                message = (
                    f"The demo stopped, because `{join_shell_args(*args[:2])}` exited with {code}."
                )
                result.findings.append(build_error(cause, message))
                break
    return result


def _print_step(comment: str, args: list[str]) -> None:
    if comment:
        output.print_line(output.style_text(f"\n# {comment}", dim=True))
    else:
        output.print_line()
    output.print_line(output.style_text(f"$ profman {join_shell_args(*args)}", bold=True))


@contextmanager
def _start_simulated_server() -> Iterator[_DemoServer]:
    general_model = SimulatedModel(
        _GENERAL_MODEL, num_ctx=65_536, capabilities=("completion", "tools")
    )
    with Simulator(general_model, SimulatedModel(_REASONING_MODEL)) as server:
        notice = "This demo uses a small simulated Ollama, so no model runs."
        output.print_paragraph("", f"{notice} Use --base-url for a real server.")
        yield _DemoServer(server.url, _GENERAL_MODEL, _REASONING_MODEL)


@contextmanager
def _use_real_server(invocation: Invocation, url: str, model: str | None) -> Iterator[_DemoServer]:
    initial_models = models.list_models(invocation.options, url).models
    usable = [row for row in initial_models if row.hermes is not False]
    usable.sort(key=lambda row: (not row.hermes, not row.thinks))
    if not model and usable:
        model = usable[0].name
    if not model:
        message = f"The server at {secrets.mask_text(url)} has no model that Hermes can use."
        raise create_error(
            FindingCode.MODEL_MISSING, message, build_fix(Operation.MODELS, base_url=url)
        )
    invocation.spinner.stop()
    output.print_line(f"This demo uses {model} on a real server.")
    yield _DemoServer(url, model, model)
    final_models = models.list_models(invocation.options, url).models
    for derived_model in {row.name for row in final_models} - {row.name for row in initial_models}:
        output.print_line(
            f"\nThe derived model stays on the server. To remove it: ollama rm {derived_model}"
        )
