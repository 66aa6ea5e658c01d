"""Tests of `profman.facts`."""

import pytest

from profman.facts import Model, ServerTraits, is_reasoning_model_name, parse_context_length_suffix


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Qwen3:30b", True), ("deepseek-r1:8b", True), ("qwen3-coder", False), ("llama3", False)],
)
def test_is_reasoning_model_name_excludes_non_thinking_variants(name, expected):
    assert is_reasoning_model_name(name) is expected


@pytest.mark.parametrize(
    ("name", "expected"), [("m-ctx64k", 65536), ("m-ctx8k-ctx70000", 70000), ("m-ctx", None)]
)
def test_parse_context_length_suffix_reads_last_suffix(name, expected):
    assert parse_context_length_suffix(name) == expected


@pytest.mark.parametrize(("supports_reload", "expected"), [(True, 131072), (False, 4096)])
def test_available_context_length_is_maximum_only_if_extensible(supports_reload, expected):
    traits = ServerTraits("server", supports_reload=supports_reload)
    model = Model("m", traits, max_context_length=131072, served_context_length=4096)
    assert model.max_available_context_length == expected


def test_is_derived_from_accepts_added_renderer_but_not_replaced_one():
    base = Model("m", ServerTraits("server"), digest="a", format_neutral_digest="n")
    derived = base._replace(renderer="qwen", digest="b")
    assert derived.is_derived_from(base)
    assert not derived.is_derived_from(base._replace(renderer="other"))
    assert not base._replace(digest="b").is_derived_from(base)
