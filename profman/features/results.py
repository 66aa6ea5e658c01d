"""Result types and helpers that several features share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from profman.finding_codes import FindingCode
from profman.findings import Finding, ProfmanError, Report, create_error
from profman.pipeline.context import Context
from profman.store import files, templates

_DEFAULT_FILE_MODE = 0o644


@dataclass
class Item:
    """A preset, a persona template or a deleted profile."""

    name: str
    description: str
    path: str
    own: bool = False
    """Whether it is user-defined rather than built in."""


@dataclass(kw_only=True)
class Items(Report):
    """A list of presets, persona templates or deleted profiles."""

    items: list[Item] = field(default_factory=list)


@dataclass(kw_only=True)
class Written(Report):
    """The text of a generated file, and its path, which is empty if no file was requested."""

    text: str
    path: str = ""
    variables: dict[str, list[str]] = field(default_factory=dict)
    """The variables that each captured profile needs in its `.env`."""
    dry_run: bool = False


def write_file(context: Context, text: str, path: Path | None, findings: list[Finding]) -> Written:
    """Write `text` to `path`, if given. Raise `file-exists` if its content differs, unless forced."""
    if path and files.read_bytes(path) != text.encode():
        if path.exists() and not context.force:
            raise create_error(
                FindingCode.FILE_EXISTS,
                f"{path} already exists.",
                "Choose another name, or add --force.",
            )
        context.executor.run_write(
            files.write_bytes, path, text.encode(), files.get_mode(path) or _DEFAULT_FILE_MODE
        )
    return Written(findings=findings, text=text, path=str(path or ""), dry_run=context.dry_run)


def list_templates(kind: str, describe: Callable[[str], str]) -> Items:
    """List the templates of `kind` ("preset" or "persona"). `describe` returns each description."""
    result = Items()
    user_directory = templates.get_user_directory(kind)
    for name, (path, *_) in templates.list_templates(kind).items():
        try:
            description = describe(name)
        except ProfmanError as failure:
            result.findings += [finding.downgrade_to_warning() for finding in failure.findings]
            description = "(cannot be read)"
        result.items.append(Item(name, description, str(path), path.parent == user_directory))
    return result
