"""The `doctor` command."""

from profman.cli import output
from profman.cli.options import TIMEOUT_FLAGS, ProfileOrActive
from profman.cli.output import print_line
from profman.cli.registry import Invocation, register_command
from profman.evaluation import doctor
from profman.evaluation.doctor import Diagnosis
from profman.findings import Report


def _render_diagnosis(result: Diagnosis) -> None:
    colours = {"ok": "green", "warning": "yellow", "failed": "red", "not run": None}
    for step in result.steps:
        text = f"{step.question} {step.detail[0].upper()}{step.detail[1:]}."
        output.print_paragraph(f"{step.status:8}", text, colours[step.status])
    print_line()
    # `result.verdict` repeats one finding, which is printed last. The others have their own fixes.
    other_findings = [finding for finding in result.findings if finding.message != result.verdict]
    output.print_findings(other_findings, err=False)
    verdict = result.verdict
    if result.cause:
        verdict += f" [{result.cause}]"
    output.print_paragraph("verdict: ", verdict, "green" if result.ok else "red")
    output.print_fix(result.fix)


@register_command("doctor", _render_diagnosis, "doctor nemo", TIMEOUT_FLAGS)
def run_doctor(invocation: Invocation, profile: ProfileOrActive = None) -> Report:
    """Diagnose a slow or failing model, and print the cause and the fix."""
    return doctor.diagnose_profile(
        invocation.build_progress_options(), invocation.selector.select_one(profile)
    )
