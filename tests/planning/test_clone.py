"""Tests of `profman.planning.clone`."""

from tests.support import get_finding_text


def test_clone_removes_access_rules_and_root_settings(offline, home):
    config = {
        "gateway": {"profile_routes": [{"profile": "p"}], "multiplex_profiles": True},
        "update": {"installs": {"a": "beta"}},
        "discord": {"allowed_channels": "1", "extra": {"allow_from": ["*"]}},
        "timezone": "UTC",
    }
    env = "TELEGRAM_ALLOW_ALL_USERS=true\nGATEWAY_ALLOWED_USERS=1\nPIGEON_ALLOW_ALL_USERS=1\n"
    env += "WHATSAPP_DM_POLICY=open\nEMAIL_ALLOWED_USERS=a\nEMAIL_PASSWORD=for-a-skill\n"
    home.create_profile("p", config, env)
    result = offline.create("q", clone_from="p")
    assert home.read_config("q") == {"timezone": "UTC"}
    assert offline.load("q").dotenv == {"EMAIL_PASSWORD": "for-a-skill"}
    for name in ("gateway.profile_routes", "discord", "TELEGRAM_ALLOW_ALL_USERS"):
        assert name in get_finding_text(result, "clone-left-out")


def test_clone_disables_platform_whose_token_a_tool_needs(offline, home):
    server = {"command": "slack-mcp", "env": {"TOKEN": "${SLACK_BOT_TOKEN}"}}
    home.create_profile("p", {"mcp_servers": {"slack": server}}, "SLACK_BOT_TOKEN=made-up\n")
    offline.create("q", clone_from="p")
    assert offline.load("q").dotenv == {"SLACK_BOT_TOKEN": "made-up"}
    assert home.read_config("q")["platforms"] == {"slack": {"enabled": False}}


def test_clone_removes_token_under_duplicate_key(offline, home):
    home.create_profile(
        "p", "telegram: {token: hidden-token}\ntelegram: {require_mention: true}\nx: 1\n"
    )
    offline.create("q", clone_from="p")
    assert home.read_file("q") == "x: 1\n"
