"""Tests of `profman.verification.trace_cache`."""

import json

from tests.support import assert_rejected, get_finding_codes, get_finding_text, posix_only

pytestmark = posix_only


def test_trace_cache_misses_after_hermes_code_change(offline, fake_hermes, liam):
    offline.set_route("liam", temperature=0.5)
    (fake_hermes.code_directory / "hermes_cli/new_module.py").touch()
    offline.set_route("liam", temperature=0.6)
    assert fake_hermes.count_calls("gateway") == 2


def test_save_repeats_warning_of_cached_trace(offline, fake_hermes, liam):
    fake_hermes.set_behaviour(fields={"verbosity": "low"})
    assert "low as verbosity" in get_finding_text(
        offline.set_route("liam", top_p=0.5), "rehearsal-differs"
    )
    result = offline.set_route("liam", top_p=0.6)
    assert "profman check liam --rehearse" in get_finding_text(result, "rehearsal-differs")
    assert result.verified == []
    assert fake_hermes.count_calls("-z") == 1


def test_check_ignores_cache_and_evicts_entry_on_mismatch(offline, fake_hermes, liam):
    offline.set_route("liam", temperature=0.5)
    fake_hermes.set_behaviour(fields={"temperature": 1})
    assert get_finding_codes(offline.check("liam", rehearse=True), "error") == ["rehearsal-differs"]
    with assert_rejected("rehearsal-differs"):
        offline.set_route("liam", temperature=0.6)


def test_doctor_traces_again_when_shape_is_cached(pm, fake_hermes, liam):
    pm.set_route("liam", temperature=0.5)
    steps = {step.question: step.status for step in pm.doctor("liam").steps}
    assert steps["Does Hermes send what is set?"] == "ok"
    assert fake_hermes.count_calls("-z") == 2


def test_cache_stores_only_digests_and_recovers_from_corruption(offline, home, fake_hermes, liam):
    offline.set_route("liam", temperature=0.5)
    (cache_path,) = home.path.parent.rglob("rehearsals.json")
    ((key, warning_count),) = json.loads(cache_path.read_text()).items()
    assert (len(bytes.fromhex(key)), warning_count) == (16, 0)
    cache_path.write_text("[")
    assert offline.set_route("liam", temperature=0.6).verified
    assert fake_hermes.count_calls("-z") == 2
