"""The scores of the candidates in a comparison, their ranking and its statistical significance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import comb
from statistics import mean
from typing import Any

from profman.evaluation.sampler import Sample

_SIGNIFICANCE_LEVEL = 0.05


@dataclass
class Earlier:
    """The previous result of the same candidate on the same tasks.

    Attributes:
        time: When that result was stored.
        passed: The number of samples that passed.
        runs: The number of samples.
        seconds: The mean duration of a reply.
        changed: What has changed since: the model, its weights, the server or the settings.
    """

    time: str
    passed: int
    runs: int
    seconds: float
    changed: list[str]


@dataclass(kw_only=True)
class Candidate:
    """The score of one model or profile in a comparison.

    Attributes:
        name: The name of the profile or the model, as it was selected.
        model: The model that ran, or the base of a derived model.
        passed: The number of samples that passed.
        runs: The number of samples.
        blank: The number of replies with neither an answer nor a tool call.
        looping: The number of replies that repeated themselves.
        ran_out: The number of replies that were truncated or aborted by the server.
        thinking_tokens: The estimated mean number of thinking tokens in a reply.
        seconds: The mean duration of a reply.
        memory: The size of the loaded model in bytes, if the server reports it.
        tasks: The outcome of each sample, by task name.
        complete: Whether every sample was run.
        earlier: The previous result on the same tasks, if one is stored.
        switch: The command that switches to this candidate, if there is one to suggest.
    """

    name: str
    model: str
    passed: int = 0
    runs: int = 0
    blank: int = 0
    looping: int = 0
    ran_out: int = 0
    thinking_tokens: int = 0
    seconds: float = 0
    memory: int | None = None
    tasks: dict[str, list[str]] = field(default_factory=dict)
    complete: bool = False
    earlier: Earlier | None = None
    switch: str = ""

    @property
    def pass_rate(self) -> float:
        """The fraction of samples that passed."""
        return self.passed / max(self.runs, 1)

    def record_samples(self, samples: Sequence[tuple[str, Sample]]) -> None:
        """Set the counts and the means from `samples`, which are pairs of task name and sample."""
        outcomes = Counter(sample.outcome for _, sample in samples)
        self.runs = len(samples)
        self.passed = outcomes["passed"]
        self.blank = outcomes["blank"]
        self.looping = outcomes["looping"]
        self.ran_out = outcomes["ran out"]
        for task, sample in samples:
            self.tasks.setdefault(task, []).append(sample.outcome)
        if timed_samples := [sample for _, sample in samples if sample.seconds]:
            self.thinking_tokens = round(mean(sample.thinking_tokens for sample in timed_samples))
            self.seconds = round(mean(sample.seconds for sample in timed_samples), 2)


def rank_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort `candidates`: complete ones first, then by highest pass rate, then by duration."""
    return sorted(candidates, key=lambda c: (not c.complete, -c.pass_rate, c.seconds))


def is_significantly_better(first: Candidate, second: Candidate) -> bool:
    """Return whether `first` has a significantly higher pass rate, by Fisher's exact test."""
    total_passed = first.passed + second.passed
    tail_count = sum(
        comb(first.runs, passed) * comb(second.runs, total_passed - passed)
        for passed in range(first.passed, total_passed + 1)
    )
    p_value = 2 * tail_count / comb(first.runs + second.runs, total_passed)
    return p_value < _SIGNIFICANCE_LEVEL


def build_previous_result(stored: Mapping[str, Any], conditions: Mapping[str, str]) -> Earlier:
    """Convert the `stored` result to an `Earlier`, listing the `conditions` that have changed."""
    stored_conditions = stored["conditions"]
    changed = [
        f"{name} {stored_conditions[name]} → {value}" if name in ("model", "server") else name
        for name, value in conditions.items()
        if value and stored_conditions.get(name) and stored_conditions[name] != value
    ]
    if stored_conditions["model"] != conditions["model"]:
        changed = [name for name in changed if name != "weights or template"]
    return Earlier(stored["time"], stored["passed"], stored["runs"], stored["seconds"], changed)
