"""Parse cron jobs, each of which has a snapshot of the model and provider at its creation."""

import json
from typing import Any

Job = dict[str, Any]


def list_jobs(data: Any) -> list[Job]:
    """Return the jobs in `data`, the parsed content of `cron/jobs.json`."""
    jobs = data.get("jobs") if isinstance(data, dict) else data
    if not isinstance(jobs, list):
        return []
    return [job for job in jobs if isinstance(job, dict)]


def parse_jobs_file(content: str | bytes | None) -> Any:
    """Return `content` parsed as JSON, or an empty list if it is missing or invalid."""
    try:
        return json.loads(content or "[]")
    except ValueError, RecursionError:
        return []  # an invalid jobs file must not block a change


def serialize_jobs_file(data: Any) -> str:
    return json.dumps(data, indent=2)


def has_unpinned_snapshot(job: Job, field: str, value: str) -> bool:
    """Return whether `job` leaves `field` (model or provider) unset, with `value` as snapshot."""
    return not job.get(field) and str(job.get(f"{field}_snapshot")).lower() == value.lower()


def has_stale_model_snapshot(job: Job, model: str) -> bool:
    """Return whether `job` pins no model, and its model snapshot differs from `model`."""
    snapshot = str(job.get("model_snapshot") or model)
    return not job.get("model") and snapshot.lower() != model.lower()
