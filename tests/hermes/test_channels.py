"""Tests of `profman.hermes.channels`."""

from tests.support import get_finding_text


def test_check_reports_bot_token_shared_by_two_profiles(offline, home):
    home.create_profile("a", env="TELEGRAM_BOT_TOKEN=1:shared")
    home.create_profile("b", {"platforms": {"telegram": {"token": "1:shared"}}})
    for names in ("*", "a"):
        result = offline.check(names)
        assert "a, b have the same" in get_finding_text(result, "token-shared")
        assert "1:shared" not in str(result)
