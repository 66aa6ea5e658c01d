"""Create a router, its targets and a fake of the plugin `advanced-delegation`."""

PLUGIN = "advanced-delegation"
DESCRIPTIONS = {"coder": "Writes code.", "writer": "Writes prose.", "critic": "Reviews."}
MODELS = {"coder": "roomy", "writer": "plain", "critic": "roomy"}
TEAM = ["coder", "writer"]


def install_plugin(home, name, *, enable=True):
    """Do what `hermes -p NAME plugins install` does, with only the plugin's manifest."""
    config = home.read_config(name) or {}
    if enable:
        config["plugins"] = {"enabled": [PLUGIN]}
    home.create_profile(name, config, files={f"plugins/{PLUGIN}/plugin.yaml": f"name: {PLUGIN}\n"})


def describe_profile(home, name, description):
    (home.get_directory(name) / "profile.yaml").write_text(f"description: {description}\n")


def create_router(home, url, name="router", delegation=None):
    """Write a profile that has the plugin, and `delegation` as that section of its config."""
    extra = {"delegation": delegation} if delegation else {}
    home.create_local_profile(name, url, "plain", extra=extra)
    install_plugin(home, name)


def create_members(home, url):
    """Write `router`, which has no team yet, and the profiles in `DESCRIPTIONS`."""
    create_router(home, url)
    for name, description in DESCRIPTIONS.items():
        home.create_local_profile(name, url, MODELS[name])
        describe_profile(home, name, description)


def build_delegation(entries, **other_keys):
    """Return the `delegation` section of a team with `entries`."""
    section = {"profiles": entries, **other_keys}
    return {"backend": "profile_routes", "backends": {"profile_routes": section}}


def build_entries(*names):
    return [{"name": name, "description": DESCRIPTIONS[name]} for name in names]


def read_team_section(home, name="router"):
    return home.read_config(name)["delegation"]["backends"]["profile_routes"]


def read_target_names(home, name="router"):
    return [entry["name"] for entry in read_team_section(home, name)["profiles"]]
