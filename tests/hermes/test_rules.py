"""Differences between the rules of Hermes 1.0 and 0.19."""

import pytest

from tests.support import (
    CURRENT_HERMES_VERSION,
    LEGACY_HERMES_VERSION,
    assert_rejected,
    get_finding_codes,
)

URL, OTHER_URL = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def get_highest_level(report):
    levels = {finding.level for finding in report.findings}
    if "error" in levels:
        return "error"
    if "warning" in levels:
        return "warning"
    return "fine"


CONFIG_TEMPLATE = "model: {default: m, provider: custom, base_url: '%s'%%s}\n" % URL  # noqa: UP031
MINIMAL_CONFIG = CONFIG_TEMPLATE % ""


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (MINIMAL_CONFIG + "agent: {max_turns: none}", "error fine"),
        (MINIMAL_CONFIG + "agent: {max_turns: 0}", "error fine"),
        (MINIMAL_CONFIG + "agent: {reasoning_effort: {enabled: true, effort: fast}}", "error fine"),
        (MINIMAL_CONFIG + "auxiliary: {free_only: true, stream_only_base_urls: []}", "fine fine"),
        (CONFIG_TEMPLATE % ", api_mode: openai", "error fine"),
        (CONFIG_TEMPLATE % ", context_length: 8192, ollama_num_ctx: 65536", "error fine"),
        (CONFIG_TEMPLATE % ", context_length: 8192", "error error"),
        (CONFIG_TEMPLATE % ", key_env: K", "warning fine"),
        (CONFIG_TEMPLATE % ", api_key: '${env:K}'", "warning fine"),
        (CONFIG_TEMPLATE % ", max_tokens: 500", "fine warning"),
        (CONFIG_TEMPLATE.replace("custom", "lmstudio") % ", context_length: 16384", "error fine"),
        (CONFIG_TEMPLATE.replace("custom", "lmstudio") % ", context_length: 4096", "error error"),
        (MINIMAL_CONFIG + "delegation: {backend: profile_routes}", "fine error"),
        (MINIMAL_CONFIG.replace("custom", "llamacpp"), "fine error"),
        ("model: {default: m, provider: llamacpp}", "error fine"),
        ("model: {default: m, provider: vercel}", "warning fine"),
        (MINIMAL_CONFIG + "timezone: UTC\ntimezone: CET", "warning error"),
        (MINIMAL_CONFIG + "platform_toolsets: {cli: '[file]'}", "error fine"),
        (MINIMAL_CONFIG + "compression: {threshold_tokens: 50000}\ncron: {model: m}", "fine fine"),
    ],
)
def test_check_reports_expected_severity_on_0_19_and_baseline(
    offline, home, on_hermes, config, expected
):
    dotenv = "K=made-up-key\n"
    if "vercel" in config:
        dotenv += "AI_GATEWAY_API_KEY=made-up\n"
    home.create_profile("p", config, dotenv)
    highest_levels = []
    for version in (LEGACY_HERMES_VERSION, CURRENT_HERMES_VERSION, ""):
        on_hermes(version)
        highest_levels.append(get_highest_level(offline.check("p")))
    assert " ".join(highest_levels[:2]) == expected
    assert highest_levels[2] == highest_levels[1], "the baseline applies where no Hermes is found"


def test_set_config_rejects_keyless_fallback_only_on_0_19(offline, home, on_hermes):
    home.create_local_profile(
        "p", URL, "m", "K=made-up-key\nOPENAI_API_KEY=sk-made-up", api_key="${K}"
    )
    fallback = [{"provider": "custom", "model": "f", "base_url": OTHER_URL}]
    on_hermes(LEGACY_HERMES_VERSION)
    with assert_rejected("key-leak", home):
        offline.set_config("p", "fallback_providers", fallback)
    on_hermes(CURRENT_HERMES_VERSION)
    assert get_finding_codes(offline.set_config("p", "fallback_providers", fallback)) == []


def test_set_config_rejects_redirecting_provider_key(offline, home):
    model = {"default": "m", "provider": "openrouter"}
    home.create_profile("p", {"model": model}, "OPENROUTER_API_KEY=sk-or-1")
    with assert_rejected("key-leak", home):
        offline.set_config("p", "model.base_url", URL)


@pytest.mark.usefixtures("old_hermes")
def test_fix_stops_sending_entry_key_to_fallback_on_other_port(offline, home):
    config = {
        "model": {"default": "m", "provider": "lab"},
        "providers": {"lab": {"base_url": URL, "key_env": "K"}},
        "fallback_providers": [{"provider": "custom", "model": "f", "base_url": OTHER_URL}],
    }
    home.create_profile("p", config, "K=made-up-key")
    assert get_finding_codes(offline.check("p")) == ["key-leak"]
    assert get_finding_codes(offline.check("p", fix=True)) == []
    assert not offline.load("p").routes["fallback 1"].has_key


@pytest.mark.usefixtures("later_hermes")
def test_fix_keeps_openrouter_proxy_url(offline, home):
    model = {"default": "m", "provider": "openrouter", "base_url": URL}
    home.create_profile("p", {"model": model}, "OPENROUTER_API_KEY=sk-or-made-up")
    offline.check("p", fix=True)
    assert offline.load("p").routes["main"].base_url == URL


@pytest.mark.usefixtures("later_hermes")
def test_show_reports_defaults_of_hermes_1_0(offline, home):
    home.create_local_profile("p", URL, "m", extra={"delegation": {"model": "c"}})
    main, delegate = offline.show("p").routes.values()
    assert (main.max_turns, delegate.max_turns) == (None, None)
    assert main.request == {"reasoning_effort": "medium"}


def test_check_accepts_delegate_after_hermes_upgrade(pm, liam, on_hermes):
    on_hermes(LEGACY_HERMES_VERSION)
    pm.create("nemo", clone_from="liam", preset="reasoning", model="roomy")
    pm.set_delegate("liam", to="nemo")
    on_hermes(CURRENT_HERMES_VERSION)
    assert get_finding_codes(pm.check("liam")) == []
    assert pm.load("liam").routes["delegate"].effort == "high"


@pytest.mark.usefixtures("later_hermes")
def test_set_persona_accepts_blocked_phrase_on_hermes_1_0(offline, home):
    home.create_local_profile("p", URL, "m")
    assert offline.set_persona("p", text="Pretend you are a pirate.").saved


@pytest.mark.usefixtures("later_hermes")
def test_show_reports_configured_delegate_context_length(pm, liam, on_hermes):
    pm.apply_preset("reasoning", "liam")
    for version, context in (("1.0.7", 131072), ("0.19.0", 98304)):
        on_hermes(version)
        pm.set_delegate("liam", model="thinker:30b", context=context)
        routes = pm.show("liam").routes
        assert (routes["main"].context, routes["delegate"].context) == (65536, context)
