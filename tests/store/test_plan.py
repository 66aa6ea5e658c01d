"""Tests of `profman.store.plan`."""

from pathlib import Path

import pytest

from profman.store.plan import LinkStep, MoveStep, Plan, WriteStep

PATH, OTHER_PATH = Path("a"), Path("b")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (
            WriteStep(PATH, None, b"x", None, 0o600, "id"),
            WriteStep(PATH, b"x", None, 0o600, None, "id"),
        ),
        (LinkStep(PATH, "old", "new", "id"), LinkStep(PATH, "new", "old", "id")),
    ],
)
def test_create_inverse_swaps_states_and_keeps_profile(step, expected):
    assert step.create_inverse() == expected


def test_inverse_of_move_does_not_build_directory():
    inverse = MoveStep(PATH, OTHER_PATH, build=Path.mkdir).create_inverse()
    assert (inverse.source, inverse.path, inverse.build) == (OTHER_PATH, PATH, None)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (WriteStep(PATH, b"x", b"x"), False),
        (WriteStep(PATH, b"x", b"x", 0o644, 0o600), True),
        (WriteStep(PATH, None, b""), True),
    ],
)
def test_plan_has_effect_only_if_content_or_mode_changes(step, expected):
    assert Plan("summary", steps=[step]).has_effect is expected


def test_write_repr_omits_file_content():
    assert "made-up" not in repr(WriteStep(PATH, b"KEY=made-up-1", b"KEY=made-up-2"))
