"""Configs and profiles for a local server that the tests never contact."""

LOCAL_CONFIG_TEMPLATE = (
    "model: {default: m, provider: custom, base_url: 'http://localhost:1/v1'%s}\n"
)
VALID_CONFIG = LOCAL_CONFIG_TEMPLATE % ""
URL = "http://127.0.0.1:1/v1"
OTHER_URL = "http://127.0.0.1:2/v1"
LAN_URL = "http://lab.lan:8000/v1"


def create_and_check_profile(offline, home, config=None, env=None):
    home.create_local_profile("p", URL, "m", env=env, extra=config)
    return offline.check("p")


def create_fallback_config(**fields):
    return {
        "fallback_providers": [{"model": "f", "base_url": OTHER_URL, "api_key": "none"} | fields]
    }


def create_toolsets_config(*names):
    return {"platform_toolsets": {"cli": list(names)}}


def create_local_profile(home, config):
    home.create_local_profile("p", "http://127.0.0.1:1/v1", "m", extra=config)


def get_request_body(pm, name="p"):
    return pm.load(name).routes["main"].body
