"""What real use has shown of a profile's main model, for `doctor` and `tune` to start from."""

from typing import NamedTuple

from profman.findings import Finding
from profman.formats.text import format_count
from profman.hermes.route import MAIN
from profman.profile import Profile
from profman.store import history
from profman.store.root import Root
from profman.usage.problems import Assessment, assess_problems
from profman.usage.profile_usage import read_profile_usage
from profman.usage.stats import DEFAULT_PERIOD, parse_start_time
from profman.usage.tally import SlotKey, SlotTally
from profman.usage.turns import FailureKind

MIN_CONCLUSIVE_TURN_COUNT = 20
"""The number of completed turns from which their sizes replace generated samples."""


class Evidence(NamedTuple):
    """The recent turns of the current main model, and its problems that no change has ended."""

    tally: SlotTally
    problems: list[Assessment]
    unread_reason: str = ""

    @property
    def turn_count(self) -> int:
        return self.tally.started_count

    def list_findings(self, *kinds: FailureKind) -> list[Finding]:
        return [problem.finding for problem in self.problems if problem.kind in kinds]

    def describe_failures(self, *kinds: FailureKind) -> str:
        """Return how many turns had an open problem of one of `kinds`, as part of a sentence."""
        count = sum(problem.turn_count for problem in self.problems if problem.kind in kinds)
        return f"in {count:,} of {format_count(self.turn_count, 'real turn')}"

    @property
    def min_max_tokens(self) -> int:
        """The max_tokens that `stats` suggests, or 0."""
        return max(
            (problem.remedy.max_tokens for problem in self.problems if problem.remedy), default=0
        )

    @property
    def min_timeout(self) -> int:
        """The timeout that `stats` suggests, or 0."""
        return max(
            (problem.remedy.timeout for problem in self.problems if problem.remedy), default=0
        )


def read_evidence(root: Root, profile: Profile) -> Evidence:
    """Return the evidence of the period that `stats` shows by default."""
    start_time = parse_start_time(DEFAULT_PERIOD)
    usage = read_profile_usage(root, profile, start_time, history.read_records(root))
    if not usage.is_read:
        return Evidence(SlotTally(), [], "Hermes's database could not be read")
    key = SlotKey(MAIN, False, profile.routes[MAIN].model)
    problems = [
        problem for problem in assess_problems(usage) if problem.key == key and problem.remedy
    ]
    return Evidence(usage.tally.slots.get(key, SlotTally()), problems)
