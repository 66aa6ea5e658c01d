"""Convert Python functions to tools that a model can call."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

lazy from pydantic import TypeAdapter, ValidationError

from profman.finding_codes import FindingCode
from profman.findings import create_error


@dataclass(frozen=True)
class Tool:
    """A Python function with its tool definition for the chat completions API."""

    name: str
    definition: dict[str, Any]
    run: Callable[[dict[str, Any]], Any]
    """Validates the arguments, and calls the function."""

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> Tool:
        """Build a tool from the name, the docstring and the type hints of `function`.

        Raises:
            ProfmanError: `usage`, if `function` is async or has no `__name__`.
        """
        if inspect.iscoroutinefunction(function) or not hasattr(function, "__name__"):
            message = f"{function!r} cannot be a tool, because it is async or has no name."
            raise create_error(
                FindingCode.USAGE,
                message,
                "Wrap the callable in a named synchronous function, and pass the wrapper.",
            )
        adapter: TypeAdapter[Any] = TypeAdapter(cast(Any, function))
        parameters = {"properties": {}, **adapter.json_schema()}
        parameters.pop("additionalProperties", None)  # Saves prompt tokens.
        for property_schema in parameters["properties"].values():
            property_schema.pop("title", None)
        description = inspect.getdoc(function) or ""
        schema = {"name": function.__name__, "description": description, "parameters": parameters}

        def call_function(arguments: dict[str, Any]) -> Any:
            try:
                return adapter.validate_python(arguments)
            except ValidationError as cause:
                problems = []
                for problem in cause.errors():
                    location = ".".join(map(str, problem["loc"]))
                    problems.append(f"{location}: {problem['msg']}")
                raise ValueError("; ".join(problems)) from None

        return cls(function.__name__, {"type": "function", "function": schema}, call_function)

    def call(self, arguments: str) -> str:
        """Run the tool with the JSON object `arguments`, and return its result or error as text."""
        try:
            parsed_arguments = json.loads(arguments)
            if not isinstance(parsed_arguments, dict):
                raise ValueError("the arguments must be a JSON object")
            result = self.run(parsed_arguments)
            if isinstance(result, str):
                return result
            return json.dumps(result, ensure_ascii=False, default=str)
        except Exception as cause:
            return f"Error: {cause or type(cause).__name__}"
