"""Tests of `profman.pipeline.executor`."""

import pytest

from profman.pipeline.executor import DryRunExecutor, Executor
from profman.store.plan import Plan, WriteStep
from profman.store.root import Root


@pytest.mark.parametrize(
    ("executor", "is_written"), [(Executor(), True), (DryRunExecutor(), False)]
)
def test_run_write_writes_only_outside_dry_run(tmp_path, executor, is_written):
    path = tmp_path / "cache"
    executor.run_write(path.write_text, "text", encoding="utf-8")
    assert path.exists() == is_written


def test_dry_run_lock_and_save_do_not_create_root(home):
    root, executor = Root.locate(home.path), DryRunExecutor()
    with executor.lock_root(root):
        executor.save_plan(
            root, Plan("edit", steps=[WriteStep(home.path / "config.yaml", None, b"a: 1")])
        )
    assert not home.path.exists()
