"""An evaluation task, and the grading of a reply to it."""

from typing import NamedTuple

from profman.evaluation.grading import contains_expected, contains_pattern
from profman.facts import Reply

_MIN_LOOP_LENGTH = 600
_MIN_REPETITIONS = 4
_SUFFIX_LENGTH = 80
"""The number of final characters whose previous occurrence gives the period of a loop."""


class Task(NamedTuple):
    """A prompt with its pass criterion: `calls`, else `matches`, else `expect`, else any answer."""

    prompt: str
    name: str = ""
    expect: str = ""
    matches: str = ""
    calls: str = ""

    def is_met_by(self, reply: Reply) -> bool:
        answer = reply.split.answer
        if self.calls:
            return any(call.name == self.calls for call in reply.tool_calls)
        if self.matches:
            return contains_pattern(answer, self.matches)
        return contains_expected(answer, self.expect) if self.expect else bool(answer)


def is_looping(text: str) -> bool:
    """Return whether `text` ends with many repetitions of one substring."""
    previous_index = text.rfind(text[-_SUFFIX_LENGTH:], 0, len(text) - 1)
    period = len(text) - _SUFFIX_LENGTH - previous_index
    loop_length = max(_MIN_REPETITIONS * period, _MIN_LOOP_LENGTH)
    if previous_index < 0 or len(text) < loop_length:
        return False
    return text[-loop_length:-period] == text[period - loop_length :]
