"""Tests of `profman.pipeline.hermes_verification`."""

from unittest.mock import Mock

import pytest

from profman.hermes.route import MAIN
from profman.pipeline.hermes_verification import finish_hermes_traces, start_hermes_traces
from profman.pipeline.live_checks import ProbeJob
from profman.planning.draft import Draft
from tests.helpers.local_configs import VALID_CONFIG


def create_context(*, is_untested=True, rehearse=True):
    return Mock(root=Mock(rules=Mock(is_untested=is_untested)), rehearse=rehearse)


@pytest.fixture
def profile(home, offline):
    home.create_profile("p", VALID_CONFIG)
    return offline.load("p")


@pytest.mark.parametrize(
    ("is_untested", "full_check", "run_count"),
    [(True, True, 1), (False, True, 0), (True, False, 0)],
)
def test_start_hermes_traces_requires_untested_hermes_and_changed_route(
    profile, is_untested, full_check, run_count
):
    context = create_context(is_untested=is_untested)
    job = ProbeJob(profile, profile.routes[MAIN], full_check)
    start_hermes_traces(context, [job], {"p": Draft(profile).build_edit()})
    assert context.verifier.start_runs.call_count == run_count


def test_finish_hermes_traces_reports_each_skipped_profile_once(profile):
    jobs = [ProbeJob(profile, profile.routes[MAIN])] * 2
    findings, verified = finish_hermes_traces(create_context(rehearse=False), jobs, {})
    assert [(finding.code, finding.profile) for finding in findings] == [("not-checked", "p")]
    assert verified == []
