"""Tests of `profman.checks.request_fields`."""

import pytest

from profman.checks.request_fields import check_request_fields
from profman.facts import Model, ServerTraits
from tests.helpers.local_configs import URL


@pytest.fixture
def check_fields(offline, home):
    def list_findings(extra_body, sampling=frozendict(), **traits):
        entries = {"lab": {"base_url": URL, "extra_body": extra_body}}
        home.create_local_profile("p", URL, "m", extra={"providers": entries})
        model = Model("m", ServerTraits("server", **traits), sampling=sampling)
        return list(check_request_fields(offline.load("p").routes["main"], model))

    return list_findings


def test_check_names_key_of_ignored_field(check_fields):
    [finding] = check_fields({"mirostat": 1}, ignored_fields=("mirostat",))
    assert finding.code == "field-ignored"
    assert "providers.lab.extra_body.mirostat" in str(finding.fix)


def test_check_accepts_model_field_only_if_model_has_same_value(check_fields):
    assert check_fields({"top_k": 5}, {"top_k": 5}, model_fields=("top_k",)) == []
    [finding] = check_fields({"top_k": 5}, {"top_k": 40}, model_fields=("top_k",))
    assert finding.code == "field-ignored"


def test_check_requires_alias_if_server_uses_aliases(check_fields):
    [finding] = check_fields({"repeat_penalty": 1.1}, uses_sampling_aliases=True)
    assert "reads repetition_penalty" in finding.message
    both_fields = {"repeat_penalty": 1.1, "repetition_penalty": 1.1}
    assert check_fields(both_fields, uses_sampling_aliases=True) == []


def test_check_reports_field_reset_by_server_only_if_request_omits_it(check_fields):
    [finding] = check_fields({}, {"top_p": 0.9}, reset_fields=("top_p",))
    assert (finding.code, finding.level) == ("sampling-differs", "note")
    assert check_fields({"top_p": 0.5}, {"top_p": 0.9}, reset_fields=("top_p",)) == []
