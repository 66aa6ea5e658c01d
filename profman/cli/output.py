"""Terminal output. Control characters in text from files and servers are escaped."""

import dataclasses
import json
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import typer

from profman.cli import fixes, json_output
from profman.finding_codes import FindingCode
from profman.findings import Finding, Report
from profman.fixes.fix import Fix
from profman.fixes.formatting import format_parts
from profman.formats.text import format_count, format_list
from profman.hermes.route import MAIN

_CONTROL_CHARACTER = re.compile(
    r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)
_COLOUR_BY_LEVEL = {"error": "red", "warning": "yellow", "note": "cyan"}
_MIN_WRAP_WIDTH = 40
_MAX_WRAP_WIDTH = 100
_COLUMN_SEPARATOR = "  "
_MAX_LISTED_PROFILES = 4


@dataclasses.dataclass
class OutputSettings:
    """The global flags of the current command that affect its output."""

    verbose: bool = False
    debug: bool = False
    home: str = ""
    """The value of `--home`, which is added to each suggested command."""
    has_no_command: bool = False


settings = OutputSettings()


class StyledText(str):
    """Text whose escape sequences come from `style_text`, so that `escape_text` keeps them."""


def escape_text(text: object) -> str:
    """Return `text` with control and bidirectional formatting characters escaped."""
    if isinstance(text, StyledText):
        return text
    return _CONTROL_CHARACTER.sub(
        lambda match: match[0].encode("unicode_escape").decode(), str(text)
    )


def style_text(
    text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False
) -> StyledText:
    """Return `text` escaped and styled. `NO_COLOR` and `TERM=dumb` disable the style."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return StyledText(escape_text(text))
    return StyledText(typer.style(escape_text(text), fg=colour, bold=bold or None, dim=dim or None))


def print_line(*parts: object, err: bool = False, end: str = "\n") -> None:
    """Print the escaped `parts` without separators, to stderr if `err` is true."""
    typer.echo("".join(map(escape_text, parts)) + end, err=err, nl=False)


def get_wrap_width() -> int:
    return max(_MIN_WRAP_WIDTH, min(shutil.get_terminal_size().columns, _MAX_WRAP_WIDTH))


def print_paragraph(label: str, text: str, colour: str | None = None, *, err: bool = False) -> None:
    """Print `label` and `text`: wrapped on a terminal, and as one searchable line in a pipe."""
    paragraph = label + " ".join(escape_text(text).splitlines())
    stream = sys.stderr if err else sys.stdout
    if stream.isatty():
        lines = textwrap.wrap(
            paragraph,
            get_wrap_width(),
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        paragraph = "\n".join(lines)
    heading = label.rstrip()
    print_line(style_text(heading, colour, bold=True), paragraph[len(heading) :], err=err)


def fits_terminal(columns: int) -> bool:
    """Return whether a line of `columns` characters fits stdout. A pipe has no limit."""
    return not sys.stdout.isatty() or columns <= shutil.get_terminal_size().columns


def print_table(rows: Sequence[Sequence[object]], *, header: bool = True, indent: str = "") -> None:
    cells = [[escape_text(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded_cells = map(str.ljust, row, widths, strict=True)
        lines.append(indent + _COLUMN_SEPARATOR.join(padded_cells).rstrip())
    if header and lines:
        print_line(style_text(lines.pop(0), bold=True))
    if lines:
        print_line("\n".join(lines))


def print_adaptive_table(
    columns: dict[str, list[str]], optional_titles: Sequence[str], indent: str = ""
) -> None:
    """Print `columns`, omitting those in `optional_titles`, in order, until the table fits.

    Cells are never truncated, so that names can be copied. `--verbose` prints every column.
    """
    visible = {title: [title, *cells] for title, cells in columns.items()}
    omitted_titles = []
    for title in optional_titles:
        if settings.verbose or title not in visible:
            continue
        widths = [max(map(len, cells)) for cells in visible.values()]
        table_width = len(indent) + sum(widths) + len(_COLUMN_SEPARATOR) * (len(widths) - 1)
        if not fits_terminal(table_width):
            del visible[title]
            omitted_titles.append(title.lower())
    print_table(list(zip(*visible.values(), strict=True)), indent=indent)
    if omitted_titles:
        message = f"Columns omitted: {', '.join(omitted_titles)}. Add --verbose to see all."
        print_line(style_text(message, dim=True))


def format_fix(fix: str) -> str:
    """Return the text of `fix`, with the `--home` of this run in each profman command."""
    return format_parts(Fix(fix).parts, settings.home)


def print_fix(text: str, label: str = "fix:", *, err: bool = False) -> None:
    """Print the fix `text`. A fix that starts with a command is not wrapped, so it can be pasted."""
    if fixes.starts_with_command(text):
        print_line("  ", style_text(label, dim=True), " ", format_fix(text), err=err)
    elif text:
        print_paragraph("  fix: ", format_fix(text), err=err)


def print_findings(findings: Iterable[Finding], *, err: bool, name_profiles: bool = False) -> None:
    """Print `findings` by profile and level. A finding shared by profiles is printed once.

    Profile names are included if `name_profiles` is true or several profiles have findings.
    """
    findings = list(findings)
    profiles = dict.fromkeys(finding.profile for finding in findings)
    index_by_profile = {name: index for index, name in enumerate(profiles)}
    levels = list(_COLOUR_BY_LEVEL)
    findings.sort(
        key=lambda finding: (index_by_profile[finding.profile], levels.index(finding.level))
    )
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        cause = finding.level, finding.code, finding.slot, finding.message
        groups.setdefault(cause, []).append(finding)
    name_profiles = name_profiles or len(profiles.keys() - {""}) > 1
    for group in groups.values():
        level = group[0].level
        text = _format_finding_group(group, name_profiles)
        print_paragraph(f"{level}: ", text, _COLOUR_BY_LEVEL[level], err=err)
        for fix in fixes.merge_fixes(group):
            print_fix(fix, "run:" if level == "note" else "fix:", err=err)


def _format_finding_group(group: list[Finding], name_profiles: bool) -> str:
    """Return the message that the findings in `group` share, with their location and code."""
    first = group[0]
    location = []
    profiles = dict.fromkeys(finding.profile for finding in group if finding.profile)
    if name_profiles and profiles:
        location.append(format_list(profiles, _MAX_LISTED_PROFILES))
    if first.slot and first.slot != MAIN:
        location.append(first.slot)
    text = first.message
    if location:
        text = f"{', '.join(location)}: {text}"
    if first.level != "note" and first.code != FindingCode.USAGE:
        text += f" [{first.code}]"
    return text


def print_brief_findings(
    findings: Sequence[Finding], *, err: bool, name_profiles: bool = False
) -> None:
    """Print `findings`, but only the count of informational notes unless `--verbose` is set."""
    hidden: set[Finding] = set()
    if not settings.verbose:
        hidden = set(filter(_is_verbose_only, findings))
    visible = [finding for finding in findings if finding not in hidden]
    print_findings(visible, err=err, name_profiles=name_profiles)
    if hidden:
        note_count = format_count(len({finding.message for finding in hidden}), "note")
        print_line(style_text(f"{note_count} hidden; add --verbose to see all.", dim=True), err=err)


def _is_verbose_only(finding: Finding) -> bool:
    """Return whether `finding` is a note, other than on a skipped check or file or a server change."""
    always_shown = (FindingCode.NOT_CHECKED, FindingCode.CLONE_LEFT_OUT, FindingCode.MODEL_DERIVED)
    return finding.level == "note" and finding.code not in always_shown


def print_json(report: Report) -> None:
    print_line(json.dumps(json_output.serialize_report(report), indent=2))
