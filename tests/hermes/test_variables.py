"""Variables that the recipient of a shared profile must set."""

from tests.support import get_finding_text


def test_export_import_and_capture_report_required_bot_token(offline, home):
    home.create_profile("p", "timezone: UTC", "TELEGRAM_BOT_TOKEN=123456:made-up\n")
    assert offline.export("p").variables == ["TELEGRAM_BOT_TOKEN"]
    assert "TELEGRAM_BOT_TOKEN" in get_finding_text(
        offline.import_archive("p.tar.gz", "q"), "variable-unset"
    )
    assert "# p needs: TELEGRAM_BOT_TOKEN" in offline.capture("p").text
