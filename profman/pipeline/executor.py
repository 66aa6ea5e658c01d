"""The side effects of a command, on disk and on servers. A dry run replaces them with no-ops."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import override

lazy from profman.facts import DerivedModelSpec
lazy from profman.findings import Finding
lazy from profman.pipeline import saving, server_actions
lazy from profman.servers.registry import ServerRegistry
lazy from profman.store.plan import Plan
lazy from profman.store.root import Root
lazy from profman.store.save import hold_root_lock


class Executor:
    """Performs a command's side effects: file writes, locking and server actions."""

    is_dry_run = False

    def apply_server_action(
        self, servers: ServerRegistry, action: DerivedModelSpec
    ) -> AbstractContextManager[list[str]]:
        """Apply `action`, and roll it back if the block raises. Yield the new models' names."""
        return server_actions.apply_server_action(servers, action)

    def lock_root(self, root: Root) -> AbstractContextManager[None]:
        """Hold the lock of `root` during the block."""
        return hold_root_lock(root)

    def save_plan(self, root: Root, plan: Plan) -> list[Finding]:
        """Lock `root` and save `plan`. Return the findings about Hermes's running processes."""
        return saving.save_plan(root, plan)

    def run_write[**Arguments](
        self, write: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Call `write`, which changes something outside a plan, such as a cache or an archive."""
        write(*args, **kwargs)


class DryRunExecutor(Executor):
    """An executor for dry runs, which modifies no file and no server."""

    is_dry_run = True

    @override
    def apply_server_action(
        self, servers: ServerRegistry, action: DerivedModelSpec
    ) -> AbstractContextManager[list[str]]:
        if action.is_new_model:
            return nullcontext([action.name])
        return nullcontext([])

    @override
    def lock_root(self, root: Root) -> AbstractContextManager[None]:
        return nullcontext()

    @override
    def save_plan(self, root: Root, plan: Plan) -> list[Finding]:
        return []

    @override
    def run_write[**Arguments](
        self, write: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        pass
