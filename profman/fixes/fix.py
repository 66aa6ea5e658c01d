"""`Fix`, the value of `Finding.fix` when it contains a command, and its constructors."""

from collections.abc import Iterable
from string.templatelib import Template
from typing import Self

from profman.fixes.commands import (
    AnyCommand,
    Command,
    CommandChain,
    ExternalCommand,
    Operation,
    OptionValue,
    VerbatimCommand,
)
from profman.fixes.formatting import format_parts


class Fix(str):
    """The text of a fix, which retains the prose and the commands that it was formatted from.

    `source` is prose, a command, or a template such as `t"Remove it: {command}"` that interpolates
    other fixes. An f-string or `+` returns a plain `str`, which the CLI prints as prose.
    """

    parts: tuple[str | AnyCommand, ...]

    def __new__(cls, source: str | AnyCommand | Template) -> Self:
        parts = _list_parts(source)
        fix = super().__new__(cls, format_parts(parts))
        fix.parts = tuple(parts)
        return fix


def _list_parts(source: object) -> list[str | AnyCommand]:
    if isinstance(source, Fix):
        return list(source.parts)
    if isinstance(source, Template):
        parts: list[str | AnyCommand] = []
        for item in source:
            if isinstance(item, str):
                parts.append(item)
            elif item.conversion or item.format_spec:
                raise ValueError(f"Fix does not support a format for {{{item.expression}}}.")
            else:
                parts += _list_parts(item.value)
        return parts
    if isinstance(source, Command | VerbatimCommand | ExternalCommand | CommandChain):
        return [source]
    return [str(source)]


API_KEY_FIX = Fix("Pass a valid API key with --api-key-env or --ask-key.")
"""The fix for a rejected API key in an unsaved change. For a saved profile, callers replace it with a command."""


def build_fix(
    operation: Operation, /, *arguments: str, profile: str = "", **options: OptionValue
) -> Fix:
    """Return the fix that runs `operation`, on `profile` if that is not empty.

    `arguments` and `options` are unquoted, and `options` have their Python names.
    """
    profiles = (profile,) if profile else ()
    return Fix(Command(operation, profiles, arguments, tuple(options.items())))


def build_external_fix(program: str, *arguments: str) -> Fix:
    """Return the fix that runs `program` with the unquoted `arguments`."""
    return Fix(ExternalCommand(program, arguments))


def build_repair_fix(profile: str) -> Fix:
    """Return the fix that applies the automatic repairs of `check` to `profile`."""
    return build_fix(Operation.CHECK, profile=profile, fix=True)


def chain_fixes(fixes: Iterable[Fix]) -> Fix:
    """Return the fix that runs `fixes` in order. Raise `ValueError` if one contains prose."""
    commands = []
    for fix in fixes:
        command = get_command(fix)
        if command is None:
            raise ValueError(f"Cannot chain {fix!r}: it is not a single command.")
        commands.append(command)
    return Fix(CommandChain(tuple(commands)))


def get_command(fix: str) -> AnyCommand | None:
    """Return the command that `fix` consists of, or None if it contains prose."""
    if not isinstance(fix, Fix) or len(fix.parts) != 1:
        return None
    (part,) = fix.parts
    if isinstance(part, str):
        return None
    return part


def is_repair_fix(fix: str) -> bool:
    """Return whether `fix` is a result of `build_repair_fix`."""
    match get_command(fix):
        case Command(Operation.CHECK, options=options):
            return options == (("fix", True),)
    return False
