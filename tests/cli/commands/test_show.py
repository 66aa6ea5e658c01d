"""Tests of `profman.cli.commands.show`."""

import pytest

from tests.helpers.local_configs import URL, VALID_CONFIG


def test_show_prints_api_key_only_with_reveal(cli, home):
    home.create_local_profile("p", URL, "m", api_key="made-up-0123456789")
    masked = cli("show", "p")
    assert URL in masked.out
    assert "made-up" not in masked.text
    assert "made-up-0123456789" in cli("show", "p", "--reveal").out


@pytest.mark.parametrize(("runtime", "has_toolsets"), [("hermes", True), ("standalone", False)])
def test_show_prints_toolsets_only_for_hermes_runtime(cli, home, runtime, has_toolsets):
    home.create_profile("p", VALID_CONFIG, files={"profman.toml": f'runtime = "{runtime}"'})
    assert ("toolsets, with the tokens" in cli("show", "p").out) == has_toolsets


def test_show_prints_timeout_as_per_attempt(cli, home):
    home.create_local_profile("p", URL, "m")
    assert "s idle, per attempt" in cli("show", "p").out


def test_show_folds_tasks_with_equal_routes_in_text_only(cli, home):
    task = {"provider": "custom", "base_url": URL, "model": "side"}
    tasks = {
        "approval": task,
        "vision": task | {"extra_body": {"top_p": 0.5}},
        "compression": task | {"timeout": 400},
    }
    home.create_local_profile("p", URL, "m", extra={"auxiliary": tasks})
    text = cli("show", "p").out
    assert "2 auxiliary tasks" in text and "approval 30 s, compression 400 s" in text
    assert "auxiliary.TASK.model" in text and "auxiliary.vision.extra_body.top_p" in text
    assert text.count(" side ") == 2
    routes = cli("show", "p", "--json").json["routes"]
    assert list(routes) == ["main", *(f"auxiliary.{name}" for name in tasks)]
    assert routes["auxiliary.approval"]["sources"]["model"] == "auxiliary.approval.model"


@pytest.mark.parametrize(
    ("compression", "expected"),
    [
        ({"threshold_tokens": 40_000}, "compress_at 40000 compression.threshold_tokens"),
        ({"enabled": False}, "compress_at never compression.enabled"),
        ({}, "compress_at unknown depends on the model's context length"),
    ],
)
def test_show_prints_compression_threshold(cli, home, compression, expected):
    home.create_local_profile("p", URL, "m", extra={"compression": compression})
    assert expected in " ".join(cli("show", "p").out.split())
