"""Split a model's reply into its answer and its thinking.

The split is a function of the complete text, so it does not depend on how a stream was chunked.
"""

import re
from dataclasses import dataclass

REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking")

_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_CODE_OR_TAG = re.compile(
    r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})|(?P<ticks>`+)|<(?P<closes>/?)think(?:ing)?>",
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING_TAG = re.compile(r"(?<!`)</think(?:ing)?>|</think(?:ing)?>(?!`(?!`))", re.IGNORECASE)
_TRUNCATED_TAG = re.compile(r"</?(?:t(?:h(?:i(?:n(?:k(?:i(?:ng?)?)?)?)?)?)?)?\Z", re.IGNORECASE)
_PREAMBLE = re.compile(
    r"[\s#*_]*(?:here['\u2019]s (?:a|my) thinking process\b[^\n:]{0,80}|(?:thinking|thought) process)"
    r"[*_ \r]*[:\n][*_]*",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"^(?:#+ )?[*_]*(?P<final>final )?(?:answer|response|conclusion)[*_]*(?::(?:\*\*|__)?|[ \r]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_RECONSIDERATION = re.compile(
    r"^[ \t*_(-]*(?:(?:but )?wait[,.!]|hmm+\b|answer[*_]*:)", re.IGNORECASE | re.MULTILINE
)
_OPENING_QUOTES = {"'": "'", '"': '"', "\u2019": "\u2018", "\u201d": "\u201c"}
"""The opening quote for each closing quote."""
_WORD_BEFORE = re.compile(r"[\w,] \(?\Z")
_PROSE_AFTER = re.compile(r" \w|[.,;:)]")
_MAX_LOOKBEHIND_LENGTH = 200


@dataclass(frozen=True)
class Split:
    """The text of a reply, separated into answer and thinking."""

    answer: str
    thinking: str
    source: str = ""
    """Where thinking was found: `field`, `tags` or `preamble`; empty if there was none."""
    mixed: bool = False
    """Whether `answer` starts with thinking that could not be separated reliably."""


def split_reply(content: str, reasoning: str | None = "", *, cut_off: bool = False) -> Split:
    """Separate the answer in a reply from its thinking, and return both as a `Split`.

    `content` is the text of the message, and `reasoning` its separate reasoning field, if any.
    Set `cut_off` if the text was truncated at a limit, or is still being streamed.
    """
    reasoning = reasoning or ""
    answer, thinking_blocks, mixed = _split_tags(content, cut_off, bool(reasoning))
    source = ""
    if thinking_blocks:
        source = "tags"
    elif reasoning.strip():
        source = "field"
    if not reasoning.strip() and (preamble := _PREAMBLE.match(answer)):
        source = source or "preamble"
        body = answer[preamble.end() :]
        if marker := _find_conclusion_marker(body):
            thinking_blocks.append(body[: marker.start()])
            answer = body[marker.end() :]
        elif cut_off:
            thinking_blocks.append(body)
            answer = ""
        else:
            mixed = True
    parts = [part.strip() for part in (reasoning, *thinking_blocks)]
    thinking = "\n\n".join(part for part in parts if part)
    return Split(_trim_answer(answer), thinking, source, mixed)


def extract_conclusion(thinking: str) -> str:
    """Return the likely answer in `thinking`: its marked conclusion, or else its last paragraph."""
    if marker := _find_conclusion_marker(thinking):
        return thinking[marker.end() :].strip()
    return re.split(r"\n\s*\n", thinking.strip())[-1]


def _trim_answer(answer: str) -> str:
    """Strip whitespace from `answer`, but keep the indentation of a first line of code."""
    text = answer.strip()
    leading_whitespace = answer.rstrip().removesuffix(text)
    indentation = leading_whitespace.rpartition("\n")[2]
    if len(indentation) > 1:
        return indentation + text
    return text


def _find_conclusion_marker(text: str) -> re.Match[str] | None:
    """Return the heading in `text` that introduces the answer, such as `Final answer:`.

    Return None if there is none, if it is ambiguous, or if the thinking continues after it.
    """
    markers = [match for match in _CONCLUSION.finditer(text) if text[match.end() :].strip()]
    final_markers = [marker for marker in markers if marker["final"]]
    if final_markers:
        marker = final_markers[-1]
    elif len(markers) == 1:
        marker = markers[0]
        if re.fullmatch(r"#+ conclusion\s*", marker[0].lower()):
            return None  # also the usual last heading of an essay
    else:
        return None
    if _RECONSIDERATION.search(text, marker.end()):
        return None
    return marker


def _split_tags(text: str, cut_off: bool, has_reasoning_field: bool) -> tuple[str, list[str], bool]:
    """Return the answer, the thinking blocks, and whether the answer may still contain thinking."""
    answer: list[str] = []
    thinking_blocks: list[str] = []
    start = position = 0
    has_ambiguous_tag = False
    last_tag_start = max((tag.start() for tag in _TAG.finditer(text)), default=-1)
    while position <= last_tag_start and (match := _CODE_OR_TAG.search(text, position)):
        if match["closes"] is None:
            position = _find_code_end(
                text, match, has_thinking=has_reasoning_field or bool(thinking_blocks)
            )
        elif _is_quoted(text, match):
            position = match.end()
        elif _is_mentioned_in_prose(text, match):
            has_ambiguous_tag |= bool(match["closes"])
            position = match.end()
        elif match["closes"]:  # the chat template put the opening tag in the prompt
            thinking_blocks.append(text[start : match.start()])
            start = position = match.end()
        else:
            answer.append(text[start : match.start()])
            block, position = _read_thinking_block(text, match.end())
            thinking_blocks.append(block)
            start = position
    rest = text[start:]
    if cut_off and _TRUNCATED_TAG.match(rest.lstrip()):
        rest = ""
    is_mixed = has_ambiguous_tag and not (has_reasoning_field or thinking_blocks)
    return "".join(answer) + rest, thinking_blocks, is_mixed


def _read_thinking_block(text: str, start: int) -> tuple[str, int]:
    """Return the thinking from offset `start` to its closing tag, and the offset after the tag."""
    if closing_tag := _CLOSING_TAG.search(text, start):
        return text[start : closing_tag.start()], closing_tag.end()
    return _TRUNCATED_TAG.sub("", text[start:]), len(text)


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    before = text[tag.start() - 1 : tag.start()]
    after = text[tag.end() : tag.end() + 1]
    if tag["closes"]:
        return before == _OPENING_QUOTES.get(after)
    return before in _OPENING_QUOTES.values()


def _is_mentioned_in_prose(text: str, tag: re.Match[str]) -> bool:
    """Return whether `tag` is between the words of a sentence, or at the end of a quoted string."""
    line = text[max(0, tag.start() - _MAX_LOOKBEHIND_LENGTH) : tag.start()].rpartition("\n")[2]
    opener = _OPENING_QUOTES.get(text[tag.end() : tag.end() + 1])
    in_sentence = _WORD_BEFORE.search(line) and _PROSE_AFTER.match(text, tag.end())
    return bool(in_sentence or (opener and line.count(opener) % 2))


def _find_code_end(text: str, opening: re.Match[str], *, has_thinking: bool) -> int:
    """Return the end offset of the code block or code span that `opening` starts."""
    delimiter = opening["fence"] or opening["ticks"]
    start = opening.end()
    if opening["fence"]:
        closing_fence = re.compile(rf"^[ \t]*{delimiter}+[ \t\r]*(?=$|</think)", re.MULTILINE)
        closing = closing_fence.search(text, start)
        end = closing.end() if closing else len(text)
    else:
        closing_ticks = re.compile(rf"[^\n]*?(?<!`){delimiter}(?!`)")
        closing = closing_ticks.match(text, start) or _TAG.match(text, start)
        end = closing.end() if closing else start
    if has_thinking:
        return end
    # Thinking that has no opening tag may end inside an unclosed code block.
    tag = _TAG.search(text, start, end)
    is_unquoted_closing_tag = tag and tag[1] and text[tag.start() - 1] not in "`'\""
    if tag and is_unquoted_closing_tag and (not closing or text.count(delimiter) % 2):
        return tag.start()
    return end
