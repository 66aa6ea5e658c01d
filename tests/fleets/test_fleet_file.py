"""Tests of `profman.fleets.fleet_file`."""

import pytest

from tests.helpers.fleets import write_fleet
from tests.support import assert_rejected


def test_apply_omits_default_api_key_for_profile_with_other_url(offline, monkeypatch):
    monkeypatch.setenv("K", "shared-key")
    offline.apply(
        write_fleet(
            '[defaults]\nmodel = "m"\nbase_url = "lab:1"\napi_key_env = "K"\n'
            '[profiles.a]\n[profiles.b]\nbase_url = "other:2"\n'
        )
    )
    assert [offline.load(name).routes["main"].has_key for name in "ab"] == [True, False]


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        ('[profiles.a]\nclone_from = "b"\n[profiles.b]\ndelegate_to = "a"', "cycle", "a → b → a"),
        ("[profiles.a]\ntemprature = 1", "file-invalid", "Did you mean temperature?"),
        ("[profile.a]", "file-invalid", "Did you mean profiles?"),
        ('[profiles.a]\napi_key = "x"', "file-invalid", "api_key_env"),
        ('[profiles.a]\nclone_from = "absent"', "profile-missing", "absent"),
        ('[profiles."a b"]', "name-invalid", "a b"),
        ('[profiles.a]\npersona_file = "absent.md"', "file-missing", "absent.md"),
    ],
)
def test_apply_rejects_invalid_fleet_with_explanation(offline, home, text, code, expected):
    with assert_rejected(code, home) as caught:
        offline.apply(write_fleet(text))
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("key", "default"),
    [
        ("top_p", "0.9"),
        ("max_turns", "7"),
        ("config.agent.max_turns", "7"),
        ("effort", '"low"'),
        ("runtime", '"standalone"'),
        ("api_key_env", '"UNSET_KEY"'),
        ("delegate", '{ model = "plain" }'),
        ("persona_file", '"absent.md"'),
    ],
)
def test_apply_ignores_fleet_default_if_profile_value_is_empty(
    pm, home, ollama, hermes_on_path, key, default
):
    pm.apply(write_fleet('[profiles.bare]\nmodel = "roomy"\n'))
    pm.apply(
        write_fleet(f'[defaults]\n{key} = {default}\n[profiles.p]\nmodel = "roomy"\n{key} = ""\n')
    )
    assert home.read_config("p") == home.read_config("bare")
