"""A fixture that builds `Settings` without any file."""

import pytest

from profman.hermes.settings import Settings
from profman.hermes.versions import get_default_rules


@pytest.fixture
def create_settings():
    """A function that returns the settings for `config`. `rules` defaults to the baseline."""

    def build_settings(config, dotenv=None, *, environ=None, rules=None, standalone=False):
        rules = rules or get_default_rules()
        return Settings(rules, "p", config, dotenv or {}, environ or {}, standalone, {}, {})

    return build_settings
