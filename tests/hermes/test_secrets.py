"""Detection and masking of secrets by name and position."""

import pytest

from profman.formats import keypath
from profman.hermes import secrets
from tests.support import LEGACY_RULES


@pytest.mark.parametrize(
    "text",
    [
        "jdbc:oracle:thin:me/tiger1@db:1521/x",
        "echo tiger1 | sudo -S reboot",
        "http://h/?code=tiger1",
    ],
)
def test_mask_text_masks_short_password_by_position(text):
    assert "tiger1" not in secrets.mask_text(text)


@pytest.mark.parametrize("name", ["PGPASSWORD", "DB_PASS", "MYSQL_PWD", "GITHUBTOKEN", "API_KEYS"])
def test_mask_secrets_replaces_values_of_common_secret_names(name):
    assert secrets.mask_secrets({name: "value-123", "more": {name: ["value-456"]}}) == {
        name: secrets.MASK,
        "more": {name: [secrets.MASK]},
    }


@pytest.mark.parametrize("name", ["max_tokens", "PWD", "bypass", "keys", "record_key"])
def test_find_secrets_ignores_names_that_resemble_secret_names(name):
    assert not any(secrets.find_secrets({name: "value-123"}))


def test_export_finds_no_secret_in_hermes_defaults(pm, home):
    config = {}
    for name in LEGACY_RULES.keys.iter_paths():
        path = tuple(name.split("."))
        if (
            name != "model"
            and (default := LEGACY_RULES.keys.lookup_key(path).default) is not keypath.MISSING
        ):
            keypath.set_value(config, path, keypath.copy_data(default))
    home.create_profile("stock", config)
    assert config["tts"]["elevenlabs"]["voice_id"]
    assert pm.export("stock").variables == []
