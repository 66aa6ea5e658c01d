"""Tests of `profman.evaluation.candidates`."""

from contextlib import closing

import pytest

from profman.evaluation.candidates import build_candidate_specs
from profman.pipeline.context import Context, Options
from tests.support import assert_rejected


@pytest.fixture
def context(home):
    with closing(Context(Options(home.path))) as context:
        yield context


def test_build_candidate_specs_omits_duplicates(context, liam):
    specs = build_candidate_specs(context, "liam", ["roomy", " roomy "], ["liam"])
    assert [(spec.name, spec.route.model) for spec in specs] == [
        ("liam", "plain"),
        ("roomy", "roomy"),
    ]


def test_build_candidate_specs_rejects_model_named_as_profile(context, home, ollama):
    home.create_local_profile("roomy", ollama.url, "plain")
    with assert_rejected("usage"):
        build_candidate_specs(context, "roomy", ["roomy"], [])
