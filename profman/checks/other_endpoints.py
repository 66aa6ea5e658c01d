"""Evaluate the probe of an endpoint that is configured outside the slots."""

from dataclasses import replace

from profman.facts import Observation
from profman.findings import Finding
from profman.fixes.fix import API_KEY_FIX
from profman.hermes.other_endpoints import classify_section
from profman.hermes.route import Route


def evaluate_other_endpoint(route: Route, observation: Observation) -> list[Finding]:
    """Report an unreachable server, a rejected API key or a missing model.

    These are only warnings in a section whose protocol profman does not know.
    """
    findings = [replace(failure, repair=None) for failure in observation.failures]
    if observation.model and observation.model.unlisted_error:
        findings.append(observation.model.unlisted_error.downgrade_to_warning())
    if classify_section(route) != "chat":
        findings = [finding.downgrade_to_warning() for finding in findings]
    return [_attribute_to_section(route, finding) for finding in findings]


def _attribute_to_section(route: Route, finding: Finding) -> Finding:
    if finding.fix == API_KEY_FIX:
        finding = replace(finding, fix=route.build_fix())
    return finding.with_location(route.profile, route.slot)
