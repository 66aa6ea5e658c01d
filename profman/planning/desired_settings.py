"""The settings to write for a slot, merged from its request, its preset and its stored state."""

from typing import Any, NamedTuple

from profman.facts import Model, is_reasoning_model_name
from profman.hermes.route import Route


class DesiredSettings(NamedTuple):
    """The explicit and default settings for one slot, and the planning steps to run."""

    explicit: dict[str, Any]
    """The values of flags, which are written unchanged."""
    defaults: dict[str, Any]
    """A preset's values, which are adjusted to the model."""
    reasoning_defaults: dict[str, Any]
    """Additional defaults that apply only to a reasoning model."""
    is_recorded: bool = True
    """Whether the written keys are recorded as managed keys, so that they can be reverted."""
    adjusts_context_length: bool = True
    adjusts_effort: bool = True
    pins_effort: bool = False
    built_in: frozenset[str] = frozenset()
    """The names of the defaults that come from a built-in preset, and not from the user."""
    previous_keep_alive: str = ""
    """The keep-alive of the route that was just replaced, which the new route inherits."""
    source_route: Route | None = None
    """The route of another profile that the defaults were copied from."""

    def resolve_for_model(self, name: str, model: Model | None) -> DesiredSettings:
        """Return these settings with `reasoning_defaults` merged in for a reasoning model.

        If `model` does not state whether it is one, that is inferred from `name`.
        """
        is_reasoning_model = model.supports_thinking if model else None
        if is_reasoning_model is None:
            is_reasoning_model = is_reasoning_model_name(name)
        if not is_reasoning_model:
            return self
        built_in = self.built_in
        if "effort" in self.reasoning_defaults and "effort" not in self.defaults:
            built_in |= {"effort"}
        return self._replace(defaults=self.reasoning_defaults | self.defaults, built_in=built_in)


class SettingAssignment(NamedTuple):
    """The value of one setting, with the route and the model that it is written for."""

    value: Any
    is_flag: bool
    is_built_in: bool
    """Whether the value comes from a built-in preset, and not from the user."""
    route: Route
    model: Model | None
    has_entry: bool
    """Whether the route can have a provider entry for its request fields."""
