"""Tests of `profman.checks.speed`."""

from tests.helpers.latency import set_read_rate
from tests.support import get_finding_codes, get_finding_text


def test_check_predicts_slow_first_turn_and_suggests_fewer_toolsets(cli, pm, liam, monkeypatch):
    set_read_rate(monkeypatch, 150)
    (default_speed,) = (result := pm.check("liam")).speed
    assert (default_speed.profile, default_speed.slot, default_speed.read_rate) == (
        "liam",
        "main",
        150,
    )
    assert default_speed.first_turn_seconds > default_speed.prompt_tokens / 150 > 50, (
        "the read rate decreases with prompt length"
    )
    assert "would save" in get_finding_text(result, "first-turn-slow")
    assert "speed: first answer in about" in cli("check", "liam").out

    fix = next(finding.fix for finding in result.findings if finding.code == "first-turn-slow")
    lean = cli(*fix.split()[1:], "--json").json
    assert lean["findings"] == []
    assert lean["speed"][0]["first_turn_seconds"] < default_speed.first_turn_seconds / 2.5


def test_check_reports_and_repairs_short_timeout(pm, liam, monkeypatch):
    set_read_rate(monkeypatch, 15)
    assert get_finding_codes(pm.check("liam"), "error") == ["wait-too-short"]
    assert get_finding_codes(result := pm.check("liam", fix=True)) == ["first-turn-slow"]
    assert pm.load("liam").routes["main"].timeout > result.speed[0].first_turn_seconds


def test_preset_and_delegate_timeouts_exceed_predicted_first_turn(
    pm, home, liam, ollama, monkeypatch
):
    set_read_rate(monkeypatch, 15)
    result = pm.create("nemo", clone_from="liam", preset="reasoning", model="thinker:30b")
    assert (get_finding_codes(result), result.models) == (
        ["first-turn-slow"],
        ["thinker:30b-ctx64k"],
    )
    assert pm.load("nemo").routes["main"].timeout > result.speed[0].first_turn_seconds > 900
    assert home.read_config("nemo")["terminal"]["timeout"] == 300
    assert not pm.apply_preset("reasoning", "nemo").saved
    (child,) = pm.set_delegate("liam", model="roomy").speed
    assert pm.load("liam").routes["delegate"].timeout > child.first_turn_seconds > 600
