"""Find everything in a profile that makes Hermes run a command or load code."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from profman.findings import KeyPath
from profman.formats import keypath
from profman.hermes import cron, layout
from profman.hermes.settings import Settings

_COMMAND_KEY = re.compile(
    r"(^|_)(commands?|cmds?|cmdline|command_line|scripts?|hooks?|exec|run|shell|argv|entrypoint"
    r"|interpreter|init_files|(executable|binary|bin|program|script)(_path)?)$"
)
_PERMISSION_LIST_KEY = re.compile(r"allowed_commands$")
_CODE_SWITCHES = (("hooks_auto_accept",), ("skills", "inline_shell"), ("command_allowlist",))
_CODE_VARIABLE = re.compile(
    r"PATH|BASH_ENV|ENV|LD_\w+|DYLD_\w+|PYTHON(PATH|HOME|STARTUP)|NODE_OPTIONS|HERMES_ACCEPT_HOOKS"
    r"|\w+_(COMMAND|CMD|BIN|EXECUTABLE(_PATH)?)"
)
_SCRIPT_NAME = re.compile(
    r"(?i).*\.(py[cw]?|pth|sh|bash|[ckz]sh|fish|[cm]?js|ts|rb|pl|php|lua|ps1|bat|cmd|exe|so|dylib|dll)"
)
_STARTUP_FILE_NAME = re.compile(
    r"(?i)\.((ba|z|k|t?c)shrc|bash_(profile|login|logout|aliases)|z?(profile|login|logout)"
    r"|zshenv|envrc|gitconfig)|(gnu)?makefile|justfile"
)
"""Files whose commands a shell or a build tool runs, although they are not executable."""
_INLINE_SHELL = re.compile(rb"(?<!\S)!`[^`\n]+`")


class FileInfo(NamedTuple):
    """The content and the executable bit of a profile file."""

    content: bytes
    is_executable: bool


def list_command_settings(settings: Settings) -> list[str]:
    """Return the keys of `config.yaml` and the variables of `.env` that run code."""
    paths = []
    for path, value in keypath.list_leaves(settings.config):
        if isinstance(value, str) and value.strip() and _is_command(settings, path, value):
            paths.append(path[:-1] if type(path[-1]) is int else path)
    paths += [path for path in _CODE_SWITCHES if settings.get_value(*path).value]
    for name in settings.get_value("secrets").mapping:
        is_listed = any(path[:2] == ("secrets", name) for path in paths)
        if settings.get_value("secrets", name, "enabled").value and not is_listed:
            paths.append(("secrets", name))
    variables = [name for name in settings.dotenv if _CODE_VARIABLE.fullmatch(name)]
    keys = list(dict.fromkeys(map(keypath.format_key_path, paths)))
    return keys + [f"{name} in .env" for name in variables]


def list_code_files(files: Mapping[tuple[str, ...], FileInfo]) -> list[str]:
    """Return each plugin, hook, script, startup file and cron job, and each skill with code."""
    skill_directories = {path[:-1] for path in files if path[-1] == "SKILL.md"}
    labels: list[str] = []
    for path, file in sorted(files.items()):
        label = "/".join(path)
        if label == layout.CRON_JOBS:
            labels += _list_cron_jobs(cron.parse_jobs_file(file.content))
        elif path[0] in layout.CODE_DIRECTORIES:
            labels.append("/".join(path[:2]))
        elif path[0] == "home" and len(path) > 1 and path[1].startswith("."):
            # `home` is the HOME of Hermes's tools, and any tool's dotfile can name a command.
            labels.append(label)
        elif _is_program(path[-1], file):
            parents = (path[:length] for length in range(1, len(path)))
            skill = next((parent for parent in parents if parent in skill_directories), None)
            labels.append(f"scripts in {'/'.join(skill)}" if skill else label)
    return list(dict.fromkeys(labels))


def _is_command(settings: Settings, path: KeyPath, value: str) -> bool:
    keys = [_convert_to_snake_case(key) for key in path if isinstance(key, str)]
    if not keys or _PERMISSION_LIST_KEY.search(keys[-1]):
        return False
    if _COMMAND_KEY.search(keys[-1]):
        return True
    if path[0] == "hooks":
        return keys[-1] == "url"
    if settings.rules.keys.lookup_exact_key(path):
        return False
    is_in_command_section = len(keys) > 1 and _COMMAND_KEY.search(keys[-2])
    is_event_handler = re.match(r"(on|pre|post|before|after)_", keys[-1]) and re.search(
        "[ /]", value
    )
    return bool(is_in_command_section or is_event_handler)


def _convert_to_snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()


def _is_program(name: str, file: FileInfo) -> bool:
    if file.is_executable or file.content.startswith(b"#!"):
        return True
    if name == "SKILL.md":
        return bool(_INLINE_SHELL.search(file.content))
    return bool(_SCRIPT_NAME.fullmatch(name) or _STARTUP_FILE_NAME.fullmatch(name))


def _list_cron_jobs(data: Any) -> Iterator[str]:
    for job in cron.list_jobs(data):
        yield f"cron job {job.get('name') or job.get('id')}"
