"""Build the CLI application, run it, and convert errors to output and an exit code."""

import io
import signal
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

from profman.cli import command_aliases, options, output
from profman.cli.overview import COMMANDS_BY_SECTION, OVERVIEW
from profman.cli.registry import COMMANDS, Command
from profman.finding_codes import FindingCode
from profman.findings import (
    EXIT_INTERRUPTED,
    EXIT_UNREACHABLE,
    Finding,
    ProfmanError,
    Report,
    build_error,
    build_note,
    get_exit_code,
)
from profman.fixes.commands import VerbatimCommand
from profman.fixes.fix import Fix
from profman.fixes.formatting import join_shell_args
from profman.formats.secrettext import is_secret_name
from profman.hermes import secrets
from profman.store.root import Root

_ORDER_HINT_COMMANDS = (["preset", "apply"], ["persona", "set"], ["config", "get"])
_MODEL_HINT_COMMANDS = (["fallback", "add"], ["delegate", "set"], ["aux", "set"], ["route", "set"])
_PROGRAM_HELP = """Set up Hermes profiles for local models. Each change is tested on your model server first.

\b
  profman models
  profman create nemo --preset reasoning --model qwen3:8b
  profman delegate set nemo --model qwen3:30b
  profman fallback add nemo --model llama3.1:8b

A command with no profile named uses the active one. For details: `profman help COMMAND`."""


def _create_app(**settings: Any) -> typer.Typer:
    # Help is plain text because importing rich takes longer than importing the rest of profman.
    return typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
        **settings,
    )


def load_commands(name: str) -> list[Command]:
    """Import the module of the top-level command `name`, and return it and its subcommands."""
    import_module(f"profman.cli.commands.{OVERVIEW[name][0]}")
    return [command for command in COMMANDS if command.path[0] == name]


def build_command(name: str, *next_args: str) -> Any:
    """Build the parser of the command `name`, with only the subcommand in `next_args`, if any."""
    app = _create_app(name=name, help=OVERVIEW[name][1], add_completion=False)
    commands = load_commands(name)
    selected = [command for command in commands if command.path == [name, *next_args[:1]]]
    if not selected:
        # `models` is both a command and a group of subcommands.
        selected = [command for command in commands if command.path == [name]] or commands
    for command in selected:
        command.add_to_app(app)
    if len(selected[0].path) > 1:
        return typer.main.get_group(app)
    return typer.main.get_command(app)


class LazyGroup(TyperGroup):
    """A group that builds a command only on use, because inspecting every signature is slow."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in OVERVIEW.items():
            self.commands[name] = typer.core.TyperCommand(name, short_help=summary)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section, commands in COMMANDS_BY_SECTION.items():
            with formatter.section(section):
                formatter.write_dl([(f"{name:8}", entry[1]) for name, entry in commands.items()])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in self.commands:
            self.commands[args[0]] = build_command(*args)
        return super().resolve_command(ctx, args)


def _print_version(home: Path | None) -> None:
    output.print_line(f"profman {version('profman')}")
    output.print_line(f"profman applies the rules of {Root.locate(home).rules.description}.")
    raise typer.Exit


_VERSION_OPTION = typer.Option(
    "--version", help="Print the profman version and the detected Hermes version."
)
app = _create_app(name="profman", cls=LazyGroup, help=_PROGRAM_HELP)


@app.callback(invoke_without_command=True)
def _run_root_command(
    ctx: typer.Context,
    profile: options.ProfileOption = None,
    home: options.Home = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
    debug: options.Debug = False,
    version: Annotated[bool, _VERSION_OPTION] = False,
) -> None:
    if version:
        _print_version(home)
    if ctx.invoked_subcommand is None:
        (list_command,) = load_commands("list")
        raise typer.Exit(list_command.run(ctx, {}))


def run_cli(arguments: list[str]) -> int:
    """Run the command line `arguments`, print its result or error, and return the exit code."""
    raw_arguments = arguments
    try:
        arguments = command_aliases.expand_aliases(arguments)
        main = typer.main.get_command(app).main
        code = main(arguments, prog_name="profman", standalone_mode=False, obj=raw_arguments)
        return int(code or 0)
    except typer.Abort:
        return EXIT_INTERRUPTED
    except typer.TyperException as usage_error:
        findings = [_convert_usage_error(usage_error), *_list_example_notes(arguments)]
    except ProfmanError as failure:
        findings = _add_hints(failure.findings, arguments)
    except OSError as cause:
        findings = [build_error(FindingCode.DISK_ERROR, str(cause))]
    if "--json" in arguments:
        output.print_json(Report(findings=findings))
    else:
        output.print_findings(findings, err=True)
    return get_exit_code(findings)


def _convert_usage_error(usage_error: typer.TyperException) -> Finding:
    """Return the finding for `usage_error`, with secrets masked and `--help` as its fix."""
    ctx = getattr(usage_error, "ctx", None)
    command_path = getattr(ctx, "command_path", "profman")
    help_command = VerbatimCommand(" ".join([*command_path.split()[1:], "--help"]))
    message, separator, suggestions = usage_error.format_message().partition(" (Possible options")
    masked_message = secrets.mask_text(message) + separator + suggestions
    return build_error(FindingCode.USAGE, masked_message, Fix(help_command))


def _find_command(arguments: list[str]) -> Command | None:
    """Return the first registered command whose path occurs in `arguments`, or None."""
    for index in range(len(arguments)):
        for command in COMMANDS:
            if arguments[index : index + len(command.path)] == command.path:
                return command
    return None


def _list_example_notes(arguments: list[str]) -> list[Finding]:
    command = _find_command(arguments)
    if command is None:
        return []
    return [build_note(FindingCode.USAGE, "For example:", Fix(VerbatimCommand(command.example)))]


def _add_hints(findings: list[Finding], arguments: list[str]) -> list[Finding]:
    """Return `findings` with a note that suggests a corrected command line, if one applies."""
    command = _find_command(arguments)
    if command is None:
        return findings
    first_code = findings[0].code
    if first_code.endswith("-missing") and command.path in _ORDER_HINT_COMMANDS:
        message = f"Expected argument order: `profman {command.example}`."
        return [*findings, build_note(FindingCode.USAGE, message)]
    if first_code == FindingCode.PROFILE_MISSING and command.path in _MODEL_HINT_COMMANDS:
        if "--model" in arguments:
            return findings
        return findings + _list_example_notes(arguments)
    supports_offline = "offline" in command.shared_flags and command.path != ["tune"]
    if supports_offline and get_exit_code(findings) == EXIT_UNREACHABLE:
        return [*findings, _build_offline_note(arguments)]
    return findings


def _build_offline_note(arguments: list[str]) -> Finding:
    """Return the note that suggests `arguments` with `--offline`, with secrets masked."""
    masked_arguments = []
    for previous, argument in pairwise(["", *arguments]):
        follows_secret_name = is_secret_name(previous) or previous.isupper()
        if follows_secret_name and not previous.startswith("-"):
            masked_arguments.append(secrets.MASK)
        else:
            masked_arguments.append(secrets.mask_text(argument))
    has_home = any(argument.partition("=")[0] == "--home" for argument in masked_arguments)
    fix = Fix(VerbatimCommand(join_shell_args(*masked_arguments, "--offline"), has_home))
    message = "Nothing was saved. To save without contacting the server:"
    return build_note(FindingCode.NOT_CHECKED, message, fix)


def run_process() -> None:
    """Configure the standard streams and signals, run `sys.argv`, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Raise KeyboardInterrupt on these signals, so that the same cleanup runs as for Ctrl-C.
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.exit(run_cli(sys.argv[1:]))
