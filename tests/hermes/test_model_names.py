"""Tests of `profman.hermes.model_names`."""

from profman.hermes.resolve import resolve_routes
from tests.helpers.local_configs import URL

MODEL = {"default": "m", "provider": "custom", "base_url": URL}


def test_main_model_named_after_entry_is_default_model_of_entry(create_settings):
    entries = {"lab": {"base_url": URL, "default_model": "m"}}
    settings = create_settings(
        {"model": {"default": "lab", "provider": "lab"}, "providers": entries}
    )
    assert resolve_routes(settings)["main"].model == "m"


def test_task_with_auto_model_uses_main_model(create_settings):
    config = {"model": MODEL, "auxiliary": {"vision": {"model": "auto", "base_url": URL}}}
    assert resolve_routes(create_settings(config))["auxiliary.vision"].model == "m"
