"""Scripted replies of a simulated model to real Hermes, and an API key for leak tests."""

from profman.simulator import SimulatedOutput

CLOUD_KEY = "sk-parent-0123456789abcdef"


def count_tool_results(body):
    return sum(message["role"] == "tool" for message in body["messages"])


def delegate_once(body):
    """Call `delegate_task` if it is offered and `body` has no tool result. Otherwise reply."""
    is_offered = any(tool["function"]["name"] == "delegate_task" for tool in body.get("tools", ()))
    if is_offered and not count_tool_results(body):
        return SimulatedOutput("", tool_calls=(("delegate_task", '{"goal": "Say PONG"}'),))
    return SimulatedOutput()
