"""Translate command aliases, including the syntax of Hermes, to profman commands."""

import re
from itertools import islice

from profman.finding_codes import FindingCode
from profman.findings import create_error
from profman.fixes.commands import Operation
from profman.fixes.fix import build_fix

_ALIASES = {
    "ls": "list",
    "profiles": "list",
    "info": "show",
    "status": "show",
    "new": "create",
    "rm": "delete",
    "remove": "delete",
    "version": "--version",
    "presets": "preset list",
    "personas": "persona list",
    "config check": "check",
    "config path": "show",
    "config list": "config show",
    "route show": "show",
    "models list": "models",
    "model list": "models",
    "delegate add": "delegate set",
    "delegate list": "delegate show",
    "fallback set": "fallback add",
    "fallback show": "fallback list",
    "aux add": "aux set",
    "aux show": "aux list",
}
_DEFAULT_SUBCOMMANDS = {
    "config": "show",
    "delegate": "show",
    "preset": "list",
    "persona": "list",
    "fallback": "list",
    "aux": "list",
    "trash": "list",
}
_UNSUPPORTED_COMMANDS = {
    "clone": (
        "Use `create` to clone a profile.",
        build_fix(Operation.CREATE, "NEW", clone_from="OLD"),
    ),
    "model": (
        "Use `route set` to select a model.",
        build_fix(Operation.ROUTE_SET, profile="PROFILE", model="MODEL"),
    ),
    "setup": (
        "Use `create` to set up a profile.",
        build_fix(Operation.CREATE, "NAME", preset="reasoning", model="MODEL"),
    ),
    "chat": (
        "Use Hermes for interactive chat. `ask` sends a single prompt.",
        build_fix(Operation.ASK, "Hello", profile="PROFILE"),
    ),
}
_HELP_FLAGS = ("--help", "-h")
_GLOBAL_OPTIONS = ("--home", "--json", "--verbose", "--debug")


def expand_aliases(arguments: list[str]) -> list[str]:
    """Return `arguments` with aliases expanded, and `-p` and the leading options first.

    Raises a usage error for a Hermes command that has no direct equivalent.
    """
    options, tokens = _split_options(arguments)
    is_help_command = tokens[:1] == ["help"]
    if is_help_command:
        tokens = tokens[1:]
    if tokens[:1] == ["profile"]:
        if not is_help_command and not _has_subcommand(tokens):
            tokens.insert(1, "list")
        tokens = tokens[1:]
    tokens = _replace_alias(tokens)
    if tokens and tokens[0] in _UNSUPPORTED_COMMANDS:
        message, fix = _UNSUPPORTED_COMMANDS[tokens[0]]
        raise create_error(FindingCode.USAGE, message, fix)
    if is_help_command:
        return [*options, *tokens, "--help"]
    if tokens and tokens[0] in _DEFAULT_SUBCOMMANDS and not _has_subcommand(tokens):
        tokens.insert(1, _DEFAULT_SUBCOMMANDS[tokens[0]])
    return [*options, *tokens]


def _has_subcommand(tokens: list[str]) -> bool:
    """Return whether the second token is a subcommand or a help flag."""
    if len(tokens) < 2:
        return False
    return not tokens[1].startswith("-") or tokens[1] in _HELP_FLAGS


def _replace_alias(tokens: list[str]) -> list[str]:
    for token_count in (2, 1):
        alias = " ".join(tokens[:token_count])
        if len(tokens) >= token_count and alias in _ALIASES:
            tokens = [*_ALIASES[alias].split(), *tokens[token_count:]]
    return tokens


def _split_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Split `arguments` into `-p` with the options before the command, and the other tokens."""
    profiles: list[str] = []
    options: list[str] = []
    tokens: list[str] = []
    remaining = iter(arguments)
    for token in remaining:
        flag, separator, value = token.partition("=")
        if token == "--":
            tokens += [token, *remaining]
        elif flag in ("-p", "--profile"):
            profiles.append(value if separator else next(remaining, ""))
        elif re.fullmatch(r"-p[\w-]+", token):
            message = "An argument that starts with -p is ambiguous: a profile name or a value."
            fix = "Write -p NAME with a space, or put -- before a value."
            raise create_error(FindingCode.USAGE, message, fix)
        elif not tokens and flag in _GLOBAL_OPTIONS:
            options.append(token)
            if token == "--home":
                options += islice(remaining, 1)
        else:
            tokens.append(token)
    return [*_build_profile_option(profiles), *options], tokens


def _build_profile_option(names: list[str]) -> list[str]:
    if any(not name or name.startswith("-") for name in names):
        raise create_error(
            FindingCode.USAGE, "-p requires a profile name.", build_fix(Operation.LIST)
        )
    if len({name.lower() for name in names}) > 1:
        raise create_error(
            FindingCode.USAGE,
            f"Conflicting profile arguments: {' and '.join(names)}.",
            "Specify only one profile.",
        )
    return ["-p", names[0]] if names else []
