"""Tests of `profman.hermes.cron`."""

import pytest

from profman.hermes import cron


@pytest.mark.parametrize("content", ['[{"id": 1}, 2]', '{"jobs": [{"id": 1}, null]}'])
def test_list_jobs_reads_both_layouts_and_skips_non_objects(content):
    assert cron.list_jobs(cron.parse_jobs_file(content)) == [{"id": 1}]


@pytest.mark.parametrize("content", [None, "{", b"\xff", '{"jobs": 5}'])
def test_list_jobs_is_empty_for_missing_or_invalid_file(content):
    assert cron.list_jobs(cron.parse_jobs_file(content)) == []


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"model_snapshot": "old"}, True),
        ({"model_snapshot": "NEW"}, False),
        ({"model_snapshot": "old", "model": "pinned"}, False),
        ({}, False),
    ],
)
def test_has_stale_model_snapshot_requires_unpinned_job_and_different_model(job, expected):
    assert cron.has_stale_model_snapshot(job, "new") is expected
