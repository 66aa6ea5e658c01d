"""Tests of `profman.hermes.versions.providers`."""

from profman.hermes.providers import Provider, ProviderRegistry
from profman.hermes.versions.providers import add_plugin_providers, create_providers
from tests.helpers.local_configs import OTHER_URL, URL


def test_create_providers_lists_openrouter_first_and_omits_custom():
    rows = {"lab": [URL, ["LAB_KEY"], ""], "custom": ["", [], ""]}
    providers = create_providers({"providers": rows}, is_legacy=False)
    assert list(providers) == ["openrouter", "moa", "lab"]
    assert providers["lab"] == Provider(URL, ("LAB_KEY",))


def test_create_providers_keeps_legacy_definition_and_alias_of_moved_provider():
    providers = create_providers({"moved_providers": ["upstage", "solar"]}, is_legacy=False)
    assert providers[providers.get_canonical_name("solar")].key_variables == ("UPSTAGE_API_KEY",)


def test_provider_plugin_overrides_only_declared_fields_without_mutation():
    built_in = ProviderRegistry({"lab": Provider(URL, ("LAB_KEY",))})
    plugin = {"plugin_providers": {"lab": [OTHER_URL, [], ""]}, "plugin_aliases": {"l": "lab"}}
    providers = add_plugin_providers(built_in, [plugin])
    assert providers[providers.get_canonical_name("l")] == Provider(OTHER_URL, ("LAB_KEY",))
    assert (built_in["lab"].url, built_in.aliases) == (URL, {})
