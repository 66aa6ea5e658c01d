"""How long a server keeps an idle model, and with it the model's prompt cache."""

from typing import NamedTuple


class Retention(NamedTuple):
    """The result of `Server.fetch_retention`."""

    seconds: float | None
    """The time until the server unloads the idle model, as reported or by the server's known rule.

    It is `math.inf` if the model stays until the server stops, and None if it is unknown.
    """
    is_extendable_by_request: bool
    """Whether the setting `keep_alive` has an effect on this route."""
    advice: str
    """A sentence with the server flag or variable that keeps the model or its cache. May be empty."""
