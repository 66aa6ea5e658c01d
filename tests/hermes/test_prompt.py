"""Tests of `profman.hermes.prompt`."""

import pytest

LEAN = {"platform_toolsets": {"cli": ["file", "terminal"]}}


def test_prompt_size_includes_skills_unless_clone_omits_them(pm, home, liam):
    home.create_profile(
        "liam", home.read_config("liam"), files={f"skills/s{n}/SKILL.md": "" for n in range(200)}
    )
    with_skills = pm.create("a", clone_from="liam", temperature=0.5).speed[0]
    without = pm.create("b", clone_from="liam", temperature=0.5, skills=False).speed[0]
    assert with_skills.prompt_tokens - without.prompt_tokens > 3000


def test_show_reports_prompt_tokens_per_toolset(cli, offline, home):
    skills = {f"skills/group/s{n}/SKILL.md": "" for n in range(100)}
    home.create_local_profile(
        "p", "http://127.0.0.1:1/v1", "m", extra={"mcp_servers": {"git": {"command": "x"}}}
    )
    default_report = offline.show("p")
    assert default_report.toolsets["git"] is None
    assert f"terminal {default_report.toolsets['terminal']:,}" in cli("show", "p").out
    home.create_profile("p", home.read_config("p"), files=skills)
    assert offline.show("p").prompt_tokens > default_report.prompt_tokens + 1000
    offline.set_route("p", toolsets="lean")
    assert offline.show("p").prompt_tokens < default_report.prompt_tokens / 2.5


@pytest.mark.parametrize(
    ("model", "extra", "measured_tokens"),
    [
        ("m", {}, 9362),
        ("m", {"tools": {"tool_search": {"enabled": "off"}}}, 12_679),
        ("m", LEAN, 3176),
        ("qwen3:8b", LEAN, 4240),
        (
            "qwen3:8b",
            {**LEAN, "agent": {"tool_use_enforcement": False, "execution_guidance": []}},
            3176,
        ),
    ],
)
def test_estimate_is_close_to_request_of_hermes_1_0_7(offline, home, model, extra, measured_tokens):
    files = {".no-bundled-skills": ""}
    home.create_local_profile("p", "http://127.0.0.1:1/v1", model, extra=extra, files=files)
    assert offline.show("p").prompt_tokens == pytest.approx(measured_tokens, rel=0.06)
