"""`diff`: compare the settings of two profiles, ignoring formatting."""

from dataclasses import dataclass

from profman.features.config import build_redaction_notes
from profman.findings import Report
from profman.hermes import secrets
from profman.pipeline.context import Context, feature
from profman.pipeline.differences import diff_profile_snapshots
from profman.store.plan import Change


@dataclass(kw_only=True)
class Difference(Report):
    """The differences between two profiles."""

    changes: list[Change]


@feature
def diff_profiles(context: Context, left: str, right: str) -> Difference:
    """Compare the settings of two profiles.

    Args:
        left: The profile that supplies the `old` value of each change.
        right: The profile that supplies the `new` value of each change.

    Returns:
        One change for each setting that differs, with secrets masked.

    Raises:
        ProfmanError: `profile-missing` if either profile does not exist; `file-unparsable` if a
            file cannot be parsed.
    """
    changes = list(
        diff_profile_snapshots(context.root.read_profile(left), context.root.read_profile(right))
    )
    masked_keys = [
        change.variable or change.key
        for change in changes
        if secrets.MASK in f"{change.old} {change.new}"
    ]
    return Difference(findings=build_redaction_notes(right, masked_keys), changes=changes)
