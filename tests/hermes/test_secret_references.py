"""Tests of `profman.hermes.secret_references`."""

import pytest

from profman.formats import keypath
from profman.formats.secrettext import SecretEvidence, SecretSpan
from profman.hermes.secret_references import should_move_to_dotenv, supports_reference
from profman.hermes.secrets import SecretMatch

KEY = "made-up-4f9a1c77"


def create_secret(path, text=KEY, evidence=SecretEvidence.NAME):
    return SecretMatch(path, text, SecretSpan(0, len(text), evidence))


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (("model", "api_key"), KEY, True),
        (("mcp_servers", "a", "headers", "Authorization"), f"Bearer {KEY}", True),
        (("agent", "system_prompt"), KEY, False),
        (("platforms", "webhook", "extra", "password"), KEY, False),
        (("mine", "value"), f"{KEY} and more", False),
    ],
)
def test_supports_reference_only_where_hermes_expands_it(create_settings, path, value, expected):
    config = {}
    keypath.set_value(config, path, value)
    assert supports_reference(create_settings(config), create_secret(path)) is expected


@pytest.mark.parametrize(
    ("text", "evidence", "expected"),
    [
        (KEY, SecretEvidence.NAME, True),
        (KEY, SecretEvidence.APPEARANCE, False),
        ("a${b", SecretEvidence.NAME, False),
    ],
)
def test_should_move_to_dotenv_requires_strong_evidence_and_storable_text(
    create_settings, text, evidence, expected
):
    secret = create_secret(("model", "api_key"), text, evidence)
    assert should_move_to_dotenv(create_settings({"model": {"api_key": text}}), secret) is expected
