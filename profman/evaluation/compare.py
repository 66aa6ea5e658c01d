"""`compare`: run a profile and other candidates on the same tasks, without changing any profile."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from profman.agent.runner import Runner
from profman.agent.tools import Tool
from profman.evaluation import scores
from profman.evaluation.candidates import CandidateSpec, build_candidate_specs
from profman.evaluation.sampler import Sample, build_task_tools, run_sample
from profman.evaluation.scores import Candidate
from profman.evaluation.tasks import Task
from profman.features.model_users import ModelUsers
from profman.finding_codes import FindingCode
from profman.findings import Finding, Interrupted, ProfmanError, Report, build_warning, create_error
from profman.formats.text import format_count
from profman.pipeline.context import Context, Names, PathLike, feature, to_name_list
from profman.pipeline.progress import ProgressEstimator, ProgressEvent
from profman.pipeline.server_actions import apply_server_action
from profman.store import comparisons, templates
from profman.store.schemas import read_suite

DEFAULT_SAMPLE_COUNT = 3
MAX_SAMPLE_COUNT = 100
_STANDARD_SUITE_PATH = templates.get_bundled_directory("presets") / "suites/standard.toml"
_DEFAULT_MAX_TOKENS = 8192
_SAMPLE_FAILURES = (FindingCode.TOOLS_REFUSED, FindingCode.WINDOW_FULL, FindingCode.PATTERN_TIMEOUT)
"""The errors that fail one sample, after which the comparison continues."""


@dataclass(kw_only=True)
class Comparison(Report):
    """The result of `Profman.compare`.

    Attributes:
        profile: The name of the profile that the other candidates were compared with.
        candidates: The scores, best first: complete ones by pass rate, then by duration.
        clear: Whether the first candidate's lead over the second is statistically significant.
    """

    profile: str
    candidates: list[Candidate]
    clear: bool = False


@feature
def compare_candidates(
    context: Context,
    name: str,
    *,
    models: Names = (),
    others: Names = (),
    suite: PathLike | None = None,
    samples: int = DEFAULT_SAMPLE_COUNT,
    agree: Callable[[str], bool] | None = None,
) -> Comparison:
    """Run a profile and other models or profiles on the same tasks, and rank them.

    No profile is changed. The score of each complete candidate is stored for later comparisons.

    Args:
        name: The name of the profile.
        models: Other models to run with the settings and the persona of that profile.
        others: Other profiles to run, each with its own settings and persona.
        suite: The path of a TOML file of tasks. The default is the bundled suite.
        samples: The number of runs of each task, from 1 to 100.
        agree: Called with a message that gives the number of requests to hosted models, if
            there are any. Nothing is sent unless it returns True.

    Returns:
        The ranked candidates. If a server fails during the run, its candidate is incomplete
        and the error is in `findings`.

    Raises:
        ProfmanError: `value-invalid` if `samples` is out of range; `file-missing`,
            `file-unparsable` or `file-invalid` for `suite`; `profile-missing`; `model-unset`,
            `model-missing`, `model-embedding`, `route-unsupported` or `not-local` for a
            candidate that cannot run; `usage` if a model and a profile have the same name;
            `cancelled` if `agree` is needed and is absent or returns False; or a server error,
            such as `server-unreachable` or `key-rejected`, while the names are resolved.
        Interrupted: On Ctrl-C. Its `partial` is the `Comparison` so far.
    """
    if not 1 <= samples <= MAX_SAMPLE_COUNT:
        message = f"samples must be an integer from 1 to {MAX_SAMPLE_COUNT}, not {samples}."
        raise create_error(FindingCode.VALUE_INVALID, message)
    tasks = _read_tasks(Path(suite) if suite else _STANDARD_SUITE_PATH)
    specs = build_candidate_specs(context, name, to_name_list(models), to_name_list(others))
    _confirm_cost(specs, samples * len(tasks), agree)
    # The tasks run round-robin, so an interrupted run has about equally many samples of each.
    run = _ComparisonRun(
        context,
        tasks * samples,
        build_task_tools(tasks, context.root),
        _compute_suite_digest(tasks),
    )
    result = Comparison(profile=specs[0].name, candidates=[])
    try:
        for spec in specs:
            run.score_candidate(spec, result)
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    finally:
        result.candidates = scores.rank_candidates(result.candidates)
    finished = [candidate for candidate in result.candidates if candidate.complete]
    result.clear = len(finished) > 1 and scores.is_significantly_better(*finished[:2])
    return result


def _read_tasks(path: Path) -> list[Task]:
    tasks = []
    for number, table in enumerate(read_suite(path)["tasks"], 1):
        task = Task(
            prompt=table["prompt"],
            name=table.get("name") or f"task {number}",
            expect=table.get("expect", ""),
            matches=table.get("matches", ""),
            calls=table.get("calls", ""),
        )
        tasks.append(task)
    return tasks


def _compute_suite_digest(tasks: list[Task]) -> str:
    """Return the digest that names the stored results of `tasks`, ignoring names and order."""
    # The empty column keeps the digests of released versions, which cleared the task name.
    rows = sorted([task.prompt, "", task.expect, task.matches, task.calls] for task in tasks)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


def _serialize_candidate(
    candidate: Candidate, key: str, conditions: dict[str, str]
) -> dict[str, Any]:
    """Return an entry of `candidates` in a stored comparison."""
    return {
        "name": candidate.name,
        "model": candidate.model,
        "passed": candidate.passed,
        "runs": candidate.runs,
        "blank": candidate.blank,
        "looping": candidate.looping,
        "ran_out": candidate.ran_out,
        "thinking_tokens": candidate.thinking_tokens,
        "seconds": candidate.seconds,
        "memory": candidate.memory,
        "tasks": candidate.tasks,
        "complete": candidate.complete,
        "earlier": None,
        "switch": candidate.switch,
        "key": key,
        "conditions": conditions,
    }


def _confirm_cost(
    specs: list[CandidateSpec], request_count: int, agree: Callable[[str], bool] | None
) -> None:
    """Raise `cancelled` if a candidate may cost money, unless `agree` returns True."""
    if hosted_models := [spec.model.name for spec in specs if spec.costs_money]:
        total = format_count(request_count * len(hosted_models), "request")
        cost = f"The comparison sends {total} to {', '.join(hosted_models)}, which may cost money."
        if not (agree and agree(cost)):
            raise create_error(
                FindingCode.CANCELLED, f"{cost} No request was sent.", "Add --yes to confirm."
            )


@dataclass
class _ComparisonRun:
    """The tasks and the tools that all candidates of one comparison share."""

    context: Context
    tasks: list[Task]
    tools: Sequence[Tool]
    suite_digest: str

    def score_candidate(self, spec: CandidateSpec, result: Comparison) -> None:
        """Run the tasks on `spec`, and add its score to `result`.

        A server error is added to `result.findings`, and leaves the candidate incomplete.
        """
        root = self.context.root
        support_findings = spec.check_hermes_support()
        switch = "" if support_findings else spec.switch_command
        candidate = Candidate(name=spec.name, model=spec.model.name, switch=switch)
        result.candidates.append(candidate)
        result.findings += support_findings
        samples: list[tuple[str, Sample]] = []
        try:
            with ExitStack() as temporary_models:
                for derived_model in spec.derived_models:
                    comparisons.record_temporary_model(root, derived_model.name)
                    is_kept = partial(self._is_model_in_use, spec)
                    temporary_models.enter_context(
                        apply_server_action(self.context.servers, derived_model, is_kept)
                    )
                self._run_samples(spec, candidate, samples, result.findings)
        except ProfmanError as failure:
            result.findings += [finding.with_location(spec.name) for finding in failure.findings]
        finally:
            candidate.record_samples(samples)
        if not candidate.passed:
            candidate.switch = ""
        if candidate.complete:
            conditions = spec.get_conditions()
            stored = _serialize_candidate(candidate, spec.key, conditions)
            if previous_result := comparisons.read_latest_results(root, self.suite_digest).get(
                spec.key
            ):
                candidate.earlier = scores.build_previous_result(previous_result, conditions)
            self.context.executor.run_write(
                comparisons.save_results, root, self.suite_digest, [stored]
            )

    def _is_model_in_use(self, spec: CandidateSpec) -> bool:
        """Return whether a profile uses the model of `spec`, as it may after a switch mid-run."""
        return bool(ModelUsers(self.context.root).list_profiles(spec.route.model))

    def _run_samples(
        self,
        spec: CandidateSpec,
        candidate: Candidate,
        samples: list[tuple[str, Sample]],
        findings: list[Finding],
    ) -> None:
        servers = self.context.servers
        route = spec.route
        servers.invalidate_model(route.model)  # Another candidate may have evicted it from memory.
        runner = Runner(servers, route, spec.profile.persona)
        if not spec.costs_money:
            servers.load_model(route)
            candidate.memory = servers.get_server(route).get_memory_bytes(runner.model)
        context_length = None if spec.costs_money else servers.fetch_context_length(route)
        max_tokens = route.explicit_max_tokens or _DEFAULT_MAX_TOKENS
        if context_length and not route.explicit_max_tokens:
            max_tokens = min(max_tokens, context_length // 2)
        estimator = ProgressEstimator(len(self.tasks))
        for number, task in enumerate(self.tasks, 1):
            stage = estimator.start_stage(f"Running {spec.name}: {number} of {len(self.tasks)}")
            is_new_round = task == self.tasks[0]
            runner.stage = ProgressEvent(stage) if is_new_round else str(stage)
            try:
                samples.append((task.name, run_sample(runner, task, max_tokens, self.tools)))
            except ProfmanError as failure:
                if failure.code not in _SAMPLE_FAILURES:
                    raise
                samples.append((task.name, Sample("wrong")))
                message = f"{spec.name} failed {task.name}: {failure}"
                finding = build_warning(failure.code, message, failure.findings[0].fix)
                if finding not in findings:
                    findings.append(finding)
        candidate.complete = True
