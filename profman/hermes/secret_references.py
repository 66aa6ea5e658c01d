"""Decide which config secrets can be replaced by `${NAME}` without changing Hermes's behaviour."""

from profman.formats import keypath
from profman.formats.secrettext import SecretEvidence
from profman.hermes import channels, secrets
from profman.hermes.secrets import SecretMatch
from profman.hermes.settings import Settings


def supports_reference(settings: Settings, secret: SecretMatch) -> bool:
    """Return whether Hermes would expand a `${NAME}` reference in place of `secret`.

    Hermes expands no variable in a platform section, and the gateway none in a command.
    """
    path = secret.path
    if secrets.is_prose_or_command(settings.config, path) or channels.requires_inline_value(
        settings, path
    ):
        return False
    is_one_word = len(str(keypath.get_value(settings.config, path)).split()) == 1
    return secret.is_entire_value or is_one_word or path[0] == "mcp_servers"


def should_move_to_dotenv(settings: Settings, secret: SecretMatch) -> bool:
    """Return whether `secret` supports a `.env` reference, and was not detected by its form alone."""
    is_storable = secret.text.isprintable() and "${" not in secret.text
    has_strong_evidence = secret.span.evidence > SecretEvidence.APPEARANCE
    return has_strong_evidence and is_storable and supports_reference(settings, secret)
