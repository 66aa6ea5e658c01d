"""Tests of `profman.planning.desired_settings`."""

from types import SimpleNamespace

import pytest

from profman.planning.desired_settings import DesiredSettings


@pytest.mark.parametrize(
    ("name", "supports_thinking", "expected"),
    [
        ("plain", True, {"effort": "high"}),
        ("deepseek-r1", False, {}),
        ("deepseek-r1", None, {"effort": "high"}),
        ("plain", None, {}),
    ],
)
def test_resolve_for_model_prefers_reported_capability_to_name(name, supports_thinking, expected):
    model = SimpleNamespace(supports_thinking=supports_thinking)
    resolved = DesiredSettings({}, {}, {"effort": "high"}).resolve_for_model(name, model)
    assert resolved.defaults == expected
    assert resolved.built_in == set(expected)


def test_resolve_for_model_keeps_effort_of_preset():
    resolved = DesiredSettings({}, {"effort": "low"}, {"effort": "high"}).resolve_for_model(
        "deepseek-r1", None
    )
    assert resolved.defaults == {"effort": "low"}
    assert not resolved.built_in
