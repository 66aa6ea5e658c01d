"""Edit a temporary copy of a file in the user's editor, and keep the copy if saving fails."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import typer

from profman.cli import output
from profman.cli.registry import Invocation
from profman.finding_codes import FindingCode
from profman.findings import ProfmanError, build_error, build_note, create_error
from profman.fixes.commands import VerbatimCommand
from profman.fixes.fix import Fix
from profman.fixes.formatting import join_shell_args
from profman.formats.text import decode_utf8
from profman.pipeline.commit import Changed
from profman.store import files


def edit_copy(
    invocation: Invocation,
    file_name: str,
    original: str,
    initial_file: Path | None,
    save: Callable[[str], Changed],
    resume_command: str,
) -> Changed:
    """Open a copy of `initial_file`, or else of `original`, and pass the edited text to `save`.

    After an error or an interrupt, a copy that differs from `original` is kept. `resume_command`
    is the command that reopens it, without the program name and the path.
    """
    copy = Path(tempfile.mkdtemp(prefix="profman-"), file_name)
    initial_text = original if initial_file is None else files.read_text(initial_file)
    copy.write_bytes(initial_text.encode())
    keep_copy = False
    try:
        while True:
            try:
                _run_editor(copy)
                result = save(decode_utf8(files.read_bytes(copy) or b"", str(copy)))
            except ProfmanError as failure:
                invocation.spinner.stop()
                keep_copy = copy.exists() and files.read_bytes(copy) != original.encode()
                if _can_retry(invocation, failure):
                    output.print_findings(failure.findings, err=True)
                    if typer.confirm("Edit it again?", default=True, err=True):
                        continue
                    failure.findings = [build_error(FindingCode.CANCELLED, "Nothing was changed.")]
                if keep_copy:
                    message = f"The edited text is kept in {copy}."
                    fix = Fix(VerbatimCommand(f"{resume_command} {join_shell_args(str(copy))}"))
                    failure.findings.append(build_note(FindingCode.EDIT_KEPT, message, fix))
                raise
            keep_copy = False
            return result
    except KeyboardInterrupt, typer.Abort:
        keep_copy = files.read_bytes(copy) != original.encode()
        if keep_copy:
            output.print_line(f"The edited text is kept in {copy}.", err=True)
        raise
    finally:
        if not keep_copy:
            shutil.rmtree(copy.parent)


def _can_retry(invocation: Invocation, failure: ProfmanError) -> bool:
    return (
        failure.code != FindingCode.EDITOR_FAILED and sys.stdin.isatty() and not invocation.as_json
    )


def _run_editor(path: Path) -> None:
    editor = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or ("notepad" if os.name == "nt" else "vi")
    )
    try:
        args = [arg.strip('"') for arg in shlex.split(editor, posix=os.name != "nt")]
        subprocess.run([shutil.which(args[0]) or args[0], *args[1:], str(path)], check=True)
    except OSError, ValueError, IndexError, subprocess.CalledProcessError:
        message = f"The editor {editor!r} could not be started, or exited with an error."
        raise create_error(
            FindingCode.EDITOR_FAILED, message, "Set EDITOR to a working editor."
        ) from None
