"""Create a profile on a mock hosted provider."""

from profman import Profman
from tests.fake_servers import FakeHostedProviders

HOSTED_KEY = "sk-cloud-0123456789abcdef"


def create_hosted_profile(home):
    home.create_profile(
        "p",
        {"model": {"default": "vendor/big", "provider": "openrouter"}},
        f"OPENROUTER_API_KEY={HOSTED_KEY}\n",
    )
    return Profman(home.path, transport=FakeHostedProviders(HOSTED_KEY))
