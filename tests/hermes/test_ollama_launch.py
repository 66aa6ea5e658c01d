"""Updates to the provider entry of `ollama launch hermes`."""

import pytest

from tests.support import get_finding_codes

pytestmark = pytest.mark.usefixtures("later_hermes")


def test_derived_model_updates_ollama_launch_entry(pm, home, ollama):
    entry = {"name": "Ollama", "api": ollama.url, "default_model": "thinker:30b"}
    extra = {"providers": {"ollama-launch": entry}}
    home.create_local_profile(
        "p", ollama.url, "thinker:30b", extra=extra, provider="ollama-launch", api_key="ollama"
    )
    assert get_finding_codes(pm.check("p", fix=True)) == []
    config = home.read_config("p")
    assert config["model"]["provider"] == "ollama-launch"
    assert config["providers"]["ollama-launch"]["default_model"] == "thinker:30b-ctx64k"
