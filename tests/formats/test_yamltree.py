"""YAML size limits."""

import pytest

from tests.support import assert_rejected

EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
NESTED_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 400))


@pytest.mark.parametrize(
    "text",
    [
        "# x\n" * 300_000,
        "a: " + "[" * 100_000,
        EXPONENTIAL_ALIASES,
        NESTED_ALIASES,
        "a: [" + "1," * 400_000 + "]",
    ],
    ids=["huge", "deep", "aliases", "deep by aliases", "many values"],
)
def test_set_config_rejects_yaml_over_size_limits(home, offline, text):
    home.create_profile("p", text)
    with assert_rejected("file-too-large", home):
        offline.set_config("p", "agent.max_turns", "5")
