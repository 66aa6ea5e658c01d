"""Tests of `profman.features.check`."""

from profman.simulator import SimulatedModel
from tests.support import create_unreachable_url, get_finding_codes, get_finding_text

REPAIRABLE_MODEL_KEYS = {"context_length": 8192, "temperature": 0.2}


def test_check_fix_repairs_finding_exposed_by_previous_repair(pm, home, ollama, serve):
    other = serve(SimulatedModel("cramped"))
    delegation = {"delegation": {"model": "cramped", "base_url": other.url}}
    home.create_local_profile(
        "p", ollama.url, "plain", env="K=made-up\n", api_key="${K}", extra=delegation
    )
    assert get_finding_codes(pm.check("p")) == ["key-leak"]
    assert get_finding_codes(pm.check("p", fix=True)) == []


def test_check_fix_keeps_urls_and_is_idempotent_on_published_configs(published, offline, home):
    home.create_profile("p", published.read_bytes())
    urls = {token for token in str(home.read_config("p")).split("'") if token.startswith("http")}
    report = offline.check("p", fix=True)
    repaired = str(offline.load("p").settings.expand_variables(home.read_config("p")))
    assert [url for url in urls if "${" not in url and url not in repaired] == []
    assert offline.check("p", fix=True).changes == []
    assert "--fix" not in "".join(finding.fix for finding in report.findings)


def test_check_fix_appends_v1_together_with_other_repairs(pm, home, ollama):
    home.create_local_profile(
        "p", ollama.url.removesuffix("/v1"), "thinker:30b", **REPAIRABLE_MODEL_KEYS
    )
    assert get_finding_codes(pm.check("p", fix=True)) == []
    route = pm.load("p").routes["main"]
    assert (route.base_url, route.context, route.body["temperature"]) == (ollama.url, 65536, 0.2)


def test_check_fix_reports_unreachable_server_that_blocks_repair(pm, home):
    home.create_local_profile("p", create_unreachable_url(), "m", **REPAIRABLE_MODEL_KEYS)
    advice = get_finding_text(pm.check("p", fix=True), "context-below-floor")
    assert "the server is unreachable. Start the server, or add --offline" in advice


def test_check_fix_is_one_undo_step_and_skips_unrepairable_profile(pm, home, ollama):
    unrepairable = {"delegation": {"model": "gone", "base_url": ollama.url, "temperature": 0.1}}
    home.create_local_profile(
        "a", ollama.url, "thinker:30b", extra=unrepairable, **REPAIRABLE_MODEL_KEYS
    )
    for name in ("b", "c"):
        home.create_local_profile(name, ollama.url, "thinker:30b", **REPAIRABLE_MODEL_KEYS)
    before = home.take_snapshot()
    report = pm.check("*", fix=True)
    assert {change.profile for change in report.changes} == {"b", "c"}
    assert pm.load("b").routes["main"].model in ollama.models
    pm.undo()
    assert home.take_snapshot() == before


def test_check_fix_strips_endpoint_path_from_base_url(pm, home, serve):
    server = serve(SimulatedModel("m"), key="the-key-0123")
    home.create_local_profile(
        "p", f"{server.url}/chat/completions", "m", "MY_KEY=the-key-0123\n", api_key="$MY_KEY"
    )
    assert get_finding_codes(pm.check("p", fix=True)) == []
    assert pm.load("p").routes["main"].base_url == server.url
