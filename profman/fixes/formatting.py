"""Format commands. Outside `cli/`, only this module knows the command-line syntax."""

import re
import shlex
import sys
from collections.abc import Iterable

from profman.fixes.commands import (
    AnyCommand,
    Command,
    CommandChain,
    ExternalCommand,
    Operation,
    OptionValue,
    VerbatimCommand,
)

_MULTI_PROFILE_OPERATIONS = (Operation.CHECK, Operation.CONFIG_UNSET, Operation.ROUTE_SET)


def format_parts(parts: Iterable[str | AnyCommand], home: str = "") -> str:
    """Concatenate prose and commands. A non-empty `home` is added to each profman command."""
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(format_command(part, home))
    return "".join(texts)


def format_command(command: AnyCommand, home: str = "") -> str:
    """Return the command line. A non-empty `home` is added to each profman command."""
    match command:
        case CommandChain():
            return " && ".join(format_command(step, home) for step in command.commands)
        case ExternalCommand():
            return join_shell_args(command.program, *command.arguments)
        case VerbatimCommand(has_home=True):
            return f"{_format_program('')} {command.argument_text}"
        case VerbatimCommand():
            return f"{_format_program(home)} {command.argument_text}"
        case Command():
            return f"{_format_program(home)} {_format_arguments(command)}"


def format_flag(option_name: str) -> str:
    """Return the flag for a Python name: `--max-tokens` for `max_tokens`."""
    return "--" + option_name.replace("_", "-")


def accepts_multiple_profiles(command: Command) -> bool:
    """Return whether the CLI can run `command` for several profiles at once."""
    if command.operation is Operation.CONFIG_SET:
        # If the value is omitted, a second profile name is parsed as the key.
        return len(command.arguments) == 2
    return command.operation in _MULTI_PROFILE_OPERATIONS


def join_shell_args(*args: str) -> str:
    """Quote `args` for this platform's shell, and join them with spaces."""
    if sys.platform != "win32":
        return shlex.join(args)
    return " ".join(map(_quote_for_windows, args))


def _quote_for_windows(arg: str) -> str:
    """Quote `arg` for cmd and PowerShell.

    cmd accepts only double quotes. PowerShell accepts them too, but expands `$` inside them.
    """
    if re.fullmatch(r"[\w./\\:=-]+", arg):
        return arg
    if re.search('[$`"]', arg):
        return "'" + arg.replace("'", "''") + "'"
    return f'"{arg}"'


def _format_program(home: str) -> str:
    if home:
        return join_shell_args("profman", "--home", home)
    return "profman"


def _format_arguments(command: Command) -> str:
    texts = command.operation.name.lower().split("_")
    texts += map(join_shell_args, command.profiles)
    for argument in command.arguments:
        if command.operation is Operation.ASK and argument.isalnum():
            # The quotes show where a prompt of several words goes.
            texts.append(f'"{argument}"')
        else:
            texts.append(join_shell_args(argument))
    texts += (format_option(name, value) for name, value in command.options)
    return " ".join(texts)


def format_option(name: str, value: OptionValue) -> str:
    """Return the flag for the option `name` with its quoted `value`."""
    if value is True:
        return format_flag(name)
    if value is False:
        return format_flag(f"no_{name}")
    return join_shell_args(format_flag(name), str(value))
