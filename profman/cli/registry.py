"""Register commands with their shared flags, example and renderer, and run them."""

import inspect
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any, cast

import typer

from profman.cli import output, render
from profman.cli.options import COMMON_FLAGS, TIMEOUT_FLAGS, WRITE_FLAGS, FlagGroup
from profman.cli.profile_selection import ProfileSelector
from profman.cli.spinner import Spinner
from profman.cli.validation import validate_option_values, validate_positional_values
from profman.finding_codes import FindingCode
from profman.findings import (
    EXIT_INTERRUPTED,
    Interrupted,
    Report,
    build_error,
    create_error,
    get_exit_code,
)
from profman.fixes.commands import VerbatimCommand
from profman.fixes.fix import Fix
from profman.pipeline.context import Options
from profman.pipeline.progress import ProgressEvent
from profman.setup_options import Setup
from profman.store.root import Root
lazy from profman.cli import debug_log

_PROFILE_PARAMETERS = frozenset({"profile", "profiles", "arguments", "clone", "source"})
"""The parameter names that make a saving command accept `-p`."""


@dataclass
class Invocation:
    """One run of a command, with its shared flags parsed."""

    options: Options
    setup: Setup
    as_json: bool
    spinner: Spinner
    selector: ProfileSelector
    literal_arguments: list[str]
    """The arguments from `--` on, none of which is an option."""

    def build_progress_options(self) -> Options:
        """Return `options` with a callback that also prints progress events to a non-terminal stderr."""

        def report_progress(stage: str) -> None:
            self.spinner.set_stage(stage)
            if isinstance(stage, ProgressEvent) and not sys.stderr.isatty():
                output.print_line(stage, err=True)

        return replace(self.options, progress=report_progress)

    def prompt_confirmation(self, question: str) -> bool:
        """Prompt with `question`, and return whether the user confirmed."""
        try:
            return typer.confirm(output.escape_text(question), err=True)
        except typer.Abort:
            output.print_line(err=True)
            return False

    def require_confirmation(self, question: str) -> None:
        """Prompt with `question`, and raise `ProfmanError` unless the user confirms."""
        if not self.prompt_confirmation(question):
            fix = "Add --yes to skip the confirmation."
            raise create_error(FindingCode.CANCELLED, "Nothing was changed.", fix)


@dataclass
class Command:
    """A registered command. The docstring of `function` is its help text."""

    path: list[str]
    function: Callable[..., Report]
    render: Callable[[Any], None]
    example: str
    shared_flags: FlagGroup
    context_settings: dict[str, Any] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def add_to_app(self, app: typer.Typer) -> None:
        """Add this command to `app`, with the parameters of `function` and `shared_flags`."""

        def run_command(ctx: typer.Context, **arguments: Any) -> None:
            raise typer.Exit(self.run(ctx, arguments))

        keyword = inspect.Parameter.KEYWORD_ONLY
        _, *declared = inspect.signature(self.function).parameters.values()
        parameters = [parameter.replace(kind=keyword) for parameter in declared]
        for name, annotation in self.shared_flags.items():
            default = False if getattr(annotation, "__origin__", None) is bool else None
            parameters.append(
                inspect.Parameter(name, keyword, default=default, annotation=annotation)
            )
        parameters.append(inspect.Parameter("ctx", keyword, annotation=typer.Context))
        vars(run_command)["__signature__"] = inspect.Signature(parameters)
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        help_text = f"{inspect.getdoc(self.function)}\n\n\b\nExample:\n  profman {self.example}"
        register = app.command(
            self.path[-1],
            help=help_text,
            short_help=self.summary,
            context_settings=self.context_settings,
        )
        register(run_command)

    def run(self, ctx: typer.Context, arguments: dict[str, Any]) -> int:
        """Validate the parsed `arguments`, run the command, and return its exit code."""
        parameters = [*ctx.command.params, *ctx.find_root().command.params]
        validate_option_values(ctx.obj, parameters)
        if "dry_run" in self.shared_flags:
            validate_positional_values(arguments, parameters)
        flags = {name: arguments.pop(name, None) for name in self.shared_flags}
        # A common flag may precede or follow the command.
        root_flags = ctx.find_root().params
        common_flags = {name: flags.pop(name) or root_flags[name] for name in COMMON_FLAGS}
        home = common_flags["home"]
        output.settings.verbose = common_flags["verbose"]
        output.settings.home = str(home or "")
        output.settings.has_no_command = ctx.parent is None
        log_context: AbstractContextManager[None] = nullcontext()
        if common_flags["debug"]:
            log_context = debug_log.enable_logging(Root.locate(home))
        with log_context:
            variable = flags.get("api_key_env") or arguments.get("api_key_env")
            if variable:
                mask_in_debug_log(os.environ.get(variable, ""))
            spinner = Spinner()
            options = _build_options(flags, home, spinner)
            invocation = Invocation(
                options=options,
                setup=_build_setup(flags),
                as_json=common_flags["as_json"],
                spinner=spinner,
                selector=self._build_selector(options, root_flags["profile"], arguments),
                literal_arguments=list(dropwhile(lambda token: token != "--", ctx.obj)),
            )
            return self._run_and_render(invocation, arguments)

    def _run_and_render(self, invocation: Invocation, arguments: dict[str, Any]) -> int:
        render_report = self.render
        code = 0
        try:
            report = self.function(invocation, **arguments)
        except Interrupted as interruption:
            report = interruption.partial
            code = EXIT_INTERRUPTED
        except KeyboardInterrupt:
            message = "The command was interrupted. No change is partially applied."
            report = Report(findings=[build_error(FindingCode.INTERRUPTED, message)])
            code = EXIT_INTERRUPTED
            render_report = render.print_findings_to_stderr
        finally:
            invocation.spinner.stop()
        if invocation.as_json:
            output.print_json(report)
        else:
            render_report(report)
        return code or get_exit_code(report.findings) or int(not report.ok)

    def _build_selector(
        self, options: Options, profile_option: str | None, arguments: dict[str, Any]
    ) -> ProfileSelector:
        is_write = "dry_run" in self.shared_flags
        if profile_option and is_write and _PROFILE_PARAMETERS.isdisjoint(arguments):
            name = " ".join(self.path)
            message = f"`{name}` does not apply to a single profile, so it does not accept -p."
            raise create_error(FindingCode.USAGE, message, Fix(VerbatimCommand(f"{name} --help")))
        return ProfileSelector(Root.locate(options.home), profile_option, is_write)


def _build_options(flags: dict[str, Any], home: Path | None, spinner: Spinner) -> Options:
    """Remove the write and timeout flags from `flags`, and return them as `Options`."""
    values = {name: flags.pop(name) for name in (*WRITE_FLAGS, *TIMEOUT_FLAGS) if name in flags}
    values["rehearse"] = not values.pop("no_rehearse", False)
    return Options(home, progress=spinner.set_stage, **values)


def _build_setup(flags: dict[str, Any]) -> Setup:
    """Convert the route `flags` to a `Setup`. Prompt for the API key if `--ask-key` is set."""
    if flags.pop("ask_key", False):
        flags["api_key"] = prompt_secret("API key")
    if flags.pop("no_derive", False):
        flags["derive"] = False
    return cast(Setup, flags)


COMMANDS: list[Command] = []


def register_command(
    path: str,
    render: Callable[[Any], None],
    example: str,
    *flag_groups: FlagGroup,
    **context_settings: Any,
) -> Callable[[Callable[..., Report]], Callable[..., Report]]:
    """Return a decorator that registers a function as the command `path`, such as `config set`.

    `render` prints the function's result. The command accepts `flag_groups` and `COMMON_FLAGS`.
    """

    def register_function(function: Callable[..., Report]) -> Callable[..., Report]:
        shared_flags: FlagGroup = {}
        for group in (*flag_groups, COMMON_FLAGS):
            shared_flags |= group
        COMMANDS.append(
            Command(path.split(), function, render, example, shared_flags, context_settings)
        )
        return function

    return register_function


def prompt_secret(label: str) -> str:
    """Read a secret at a hidden prompt or from a pipe. Raise a usage error if the pipe is empty."""
    if sys.stdin.isatty():
        secret = str(typer.prompt(label, hide_input=True, err=True)).strip()
    else:
        secret = sys.stdin.readline().strip()
        if not secret:
            fix = "Enter the value at the prompt, or pipe it to standard input."
            raise create_error(FindingCode.USAGE, f"No value was given for {label}.", fix)
    mask_in_debug_log(secret)
    return secret


def mask_in_debug_log(secret: str) -> None:
    """Mask `secret`, which no profile may contain yet, in the output of `--debug`."""
    if output.settings.debug:
        debug_log.add_secret(secret)
