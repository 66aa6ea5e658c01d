"""Tests of `profman.store.comparisons`."""

import pytest

from profman.store import comparisons


def test_read_latest_results_returns_result_of_each_candidate_on_suite(root):
    comparisons.save_results(root, "s", [{"key": "a", "score": 1}, {"key": "b", "score": 2}])
    comparisons.save_results(root, "s", [{"key": "a", "score": 3}])
    comparisons.save_results(root, "other", [{"key": "b", "score": 4}])
    results = comparisons.read_latest_results(root, "s")
    assert {key: result["score"] for key, result in results.items()} == {"a": 3, "b": 2}


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"format": 2, "time": "", "candidates": [{"key": "b"}]}']
)
def test_read_latest_results_skips_invalid_or_newer_run(root, text):
    comparisons.save_results(root, "s", [{"key": "a"}])
    (root.private_directory / "comparisons/s-0.json").write_text(text)
    assert list(comparisons.read_latest_results(root, "s")) == ["a"]


def test_record_temporary_model_stores_each_name_once(root):
    assert comparisons.list_temporary_models(root) == []
    for model in ("a", "b", "a"):
        comparisons.record_temporary_model(root, model)
    assert sorted(comparisons.list_temporary_models(root)) == ["a", "b"]
