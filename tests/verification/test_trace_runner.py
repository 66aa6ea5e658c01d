"""Tests of `profman.verification.trace_runner`."""

from tests.helpers.polling import wait_until
from tests.support import assert_rejected, create_unreachable_url, posix_only

pytestmark = posix_only


def test_trace_runs_concurrently_with_model_load(pm, fake_hermes, liam, ollama):
    chat = ollama.routes["/v1/chat/completions"]

    def answer_after_hermes_started(request):
        wait_until(lambda: fake_hermes.count_calls("-z"))
        return chat(request)

    ollama.routes["/v1/chat/completions"] = answer_after_hermes_started
    assert pm.set_route("liam", temperature=0.5).saved
    assert fake_hermes.count_calls("-z") == 1


def test_failed_live_check_terminates_hanging_hermes(pm, home, fake_hermes, liam):
    fake_hermes.set_behaviour(hangs=True)
    with assert_rejected("server-unreachable", home):
        pm.set_route("liam", base_url=create_unreachable_url())
    assert fake_hermes.list_leftovers() == []


def test_transient_failure_is_not_reported_as_mismatch(offline, fake_hermes, liam):
    fake_hermes.set_behaviour(fails_once=True)
    result = offline.check("liam", rehearse=True)
    assert result.ok
    assert result.verified[-1].endswith("liam: main")
