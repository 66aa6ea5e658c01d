"""Tests of `profman.features.diff`."""


def test_diff_ignores_formatting_and_masks_secrets(cli, home):
    home.create_profile(
        "a", "# one\nmodel: {default: m, api_key: secret-a}\nx: [1]\n", "K=secret-1\nSAME=1"
    )
    home.create_profile(
        "b", "x:\n  - 1\nmodel:\n  api_key: secret-b\n  default: 'n'\n", "SAME='1'\nK=secret-2"
    )
    masked = "******** → ********"
    assert cli("diff", "a", "b").out.splitlines() == [
        "model.default: m → n",
        f"model.api_key: {masked}",
        f".env K: {masked}",
    ]


def test_diff_shows_first_difference_of_similar_personas(offline, home):
    opening = "You are a careful assistant for a small team. "
    for name, ending in (("a", "Answer in German."), ("b", "Answer in French.")):
        home.create_profile(name, files={"SOUL.md": opening + ending})
    (change,) = offline.diff("a", "b").changes
    assert (change.old, change.new) == ("…German.…", "…French.…")
