"""Tests of `profman.hermes.settings`."""

import pytest

from profman.hermes.settings import SourcedValue
from tests.helpers.local_configs import OTHER_URL, URL


def test_get_value_prefers_dotenv_and_keeps_unset_reference(create_settings):
    settings = create_settings(
        {"a": ["${A} ${B} ${C}"]}, {"A": "file"}, environ={"A": "shell", "B": "shell"}
    )
    value = settings.get_value("a")
    assert (value.value, value.raw_value) == (["file shell ${C}"], ["${A} ${B} ${C}"])


def test_get_model_field_skips_empty_key_for_alias(create_settings):
    settings = create_settings({"model": {"base_url": "", "api_base": OTHER_URL}, "base_url": URL})
    value = settings.get_model_field("base_url")
    assert (value.text, value.source.key) == (URL, "base_url")


def test_find_entry_by_name_prefers_providers_to_custom_providers(create_settings):
    settings = create_settings(
        {
            "custom_providers": [{"name": "My Lab", "base_url": OTHER_URL}],
            "providers": {"my-lab": {"base_url": URL}},
        }
    )
    assert settings.find_entry_by_name("custom:my lab").url == URL
    assert settings.find_entry_by_name("absent") is None


@pytest.mark.parametrize(
    ("value", "expected"), [("5", 5), (0, None), (True, None), ("many", None), (float("inf"), None)]
)
def test_to_positive_number_unsets_non_positive_or_non_numeric_value(value, expected):
    assert SourcedValue(value).to_positive_number().value == expected
