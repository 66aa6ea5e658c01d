"""Classify and merge fixes for terminal output."""

from collections.abc import Sequence
from dataclasses import replace

from profman.findings import Finding
from profman.fixes.commands import Command
from profman.fixes.fix import Fix, get_command
from profman.fixes.formatting import accepts_multiple_profiles


def starts_with_command(fix: str) -> bool:
    """Return whether the first part of `fix` is a command. A plain `str` is prose."""
    if not isinstance(fix, Fix) or not fix.parts:
        return False
    return not isinstance(fix.parts[0], str)


def merge_fixes(findings: Sequence[Finding]) -> list[str]:
    """Return the distinct fixes of `findings`, with one command for all profiles where possible."""
    profiles_by_fix: dict[str | Command, list[str]] = {}
    for finding in findings:
        if command := _get_mergeable_command(finding):
            profiles = profiles_by_fix.setdefault(replace(command, profiles=()), [])
            if finding.profile not in profiles:
                profiles.append(finding.profile)
        elif finding.fix:
            profiles_by_fix[finding.fix] = []
    merged: list[str] = []
    for fix, profiles in profiles_by_fix.items():
        if isinstance(fix, Command):
            merged.append(Fix(replace(fix, profiles=tuple(profiles))))
        else:
            merged.append(fix)
    return merged


def _get_mergeable_command(finding: Finding) -> Command | None:
    """Return the fix's command if it targets `finding.profile` and accepts more profiles."""
    command = get_command(finding.fix)
    if not isinstance(command, Command) or not accepts_multiple_profiles(command):
        return None
    if command.profiles != (finding.profile,):
        return None
    return command
