"""Save a plan, and notify the running Hermes gateway."""

lazy import logging

from profman.findings import Finding
from profman.pipeline.restart_advice import get_restart_advice
from profman.store import gateway, session_identity
from profman.store.plan import MoveStep, Plan
from profman.store.root import Root
from profman.store.save import execute_plan, hold_root_lock


def save_plan(root: Root, plan: Plan) -> list[Finding]:
    """Lock `root` and save `plan`. Return the findings about Hermes's running processes."""
    with hold_root_lock(root):
        return save_locked_plan(root, plan)


def save_locked_plan(root: Root, plan: Plan) -> list[Finding]:
    """Save `plan` as `save_plan` does. The caller must hold the lock of `root`."""
    logging.getLogger(__name__).debug(
        "Saving %d steps for profiles %s", len(plan.steps), plan.profiles
    )
    findings = session_identity.run_queued_requests(root)
    session_identity.queue_requests(root, plan.steps)
    try:
        execute_plan(root, plan)
        findings += session_identity.run_queued_requests(root)
    finally:
        if any(isinstance(step, MoveStep) for step in plan.steps):
            gateway.rescan_profiles(root)
    return findings + get_restart_advice(root, plan)
