"""Tests of `profman.verification.trace_comparison`."""

from tests.support import assert_rejected, get_finding_text, posix_only

pytestmark = posix_only


def test_trace_rejects_changed_value_if_hermes_sends_hardcoded_value(offline, fake_hermes, liam):
    fake_hermes.set_behaviour(fields={"temperature": 0.6})
    assert offline.set_route("liam", temperature=0.6).verified
    with assert_rejected("rehearsal-differs") as caught:
        offline.set_route("liam", temperature=0.2)
    text = get_finding_text(caught.value, "rehearsal-differs")
    assert "sent 0.6 as temperature, where 0.2 was expected" in text
    assert "profman config unset liam providers.profman.extra_body.temperature" in text
    assert "--no-rehearse" in text


def test_trace_mismatch_suggests_unsetting_key_that_hermes_used(offline, home, fake_hermes, ollama):
    providers = {
        "mine": {"base_url": "http://other.lan/v1", "extra_body": {"top_k": 7}},
        "tuned": {"base_url": ollama.url, "extra_body": {"top_k": 3}},
    }
    home.create_local_profile("p", ollama.url, "plain", extra={"providers": providers})
    fake_hermes.set_behaviour(fields={"top_k": 7})
    text = get_finding_text(offline.check("p", rehearse=True), "rehearsal-differs")
    assert "profman config unset p providers.mine.extra_body.top_k" in text


def test_save_fails_if_hermes_rejects_profile(offline, home, fake_hermes, liam):
    fake_hermes.set_behaviour(rejected_models=["plain"], error="This model is retired.")
    with assert_rejected("rehearsal-differs", home) as caught:
        offline.set_route("liam", temperature=0.5)
    assert "This model is retired." in get_finding_text(caught.value, "rehearsal-differs")
    assert fake_hermes.count_calls("gateway") == 1
