"""Config sections that contain an endpoint, and profiles that use them."""

from profman.formats import keypath

LAB_KEY = "lab-key-4f9a1c77d2"
PUBLIC_URL = "https://llm.example.org/v1"
MODEL_SECTIONS = [
    "delegation.fallback_providers[0]",
    "delegation.backends.model_map.options[0]",
    "delegation.backends.model_map.options[0].fallback_providers[0]",
    "auxiliary.group_router",
    "auxiliary.compression.fallback_chain[0]",
    "model_aliases.quick",
    "moa.presets.mine.reference_models[0]",
    "platforms.discord.channel_overrides.general",
    "oracle.tiers[0].upstream",
]


def create_profile_with_section(home, url, section, values):
    """Create the profile `p` on `url`, with `values` at the dotted path `section`."""
    config = {}
    keypath.set_value(config, keypath.parse_key_path(section), values)
    home.create_local_profile("p", url, "m", env=f"LAB_KEY={LAB_KEY}\n", extra=config)
