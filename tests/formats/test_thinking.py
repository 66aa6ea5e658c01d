"""Separation of a reply into answer and thinking, for any chunking of the stream."""

import json
import random

import pytest

from profman import split_reply
from profman.simulator import Response
from tests.fake_servers import FakeOpenAiServer
from tests.support import create_replay_handler, list_chat_requests

ANSWER_WITH_QUOTED_TAGS = (
    "Strip it with:\n```python\ntext.split('</think>')\n```\nor match `<think>` itself."
)


@pytest.mark.parametrize(
    ("content", "answer", "thinking"),
    [
        ("Paris", "Paris", ""),
        ("<think>Hm.</think>\n\nParis", "Paris", "Hm."),
        ("<THINKING>Hm.</Thinking>Paris", "Paris", "Hm."),
        ("Hm.</think>Paris", "Paris", "Hm."),
        ("<think>Hm, and then", "", "Hm, and then"),
        ("Paris<think>Or is it", "Paris", "Or is it"),
        ("<think>a</think>One. <think>b</think>Two.", "One. Two.", "a\n\nb"),
        ("<think></think>Paris", "Paris", ""),
        (ANSWER_WITH_QUOTED_TAGS, ANSWER_WITH_QUOTED_TAGS, ""),
        ("<think>Hm.</think>" + ANSWER_WITH_QUOTED_TAGS, ANSWER_WITH_QUOTED_TAGS, "Hm."),
        (
            "<think>It ends at `</think>`, I recall.</think>Yes",
            "Yes",
            "It ends at `</think>`, I recall.",
        ),
        ("Try:\n```py\nx = 1</think>Use x.", "Use x.", "Try:\n```py\nx = 1"),
        ("A stray ` tick</think>Use `x`.", "Use `x`.", "A stray ` tick"),
        ("<think>Hm.</think>\n    indented()", "    indented()", "Hm."),
        ("Thinking Process:\n1. Recall.\n\n**Final Answer:** Paris", "Paris", "1. Recall."),
        ("Here's a thinking process:\n\nRecall.\n\nAnswer: Paris", "Paris", "Recall."),
        ("Try:\n```py\nx = 1\n```</think>Use x.", "Use x.", "Try:\n```py\nx = 1\n```"),
        (
            "Asked about <think> tags.\n</think>\nThey hide.",
            "They hide.",
            "Asked about <think> tags.",
        ),
        ("One. <think> Hm. </think> Two.", "One.  Two.", "Hm."),
        ("It is 42. </think> Yes", "Yes", "It is 42."),
        ("My thinking process: is private.", "My thinking process: is private.", ""),
        (
            "Thought process mapping is a technique.\nIt helps.",
            "Thought process mapping is a technique.\nIt helps.",
            "",
        ),
    ],
)
def test_split_reply_separates_answer_from_thinking(content, answer, thinking):
    split = split_reply(content)
    assert (split.answer, split.thinking, split.mixed) == (answer, thinking, False)


def test_split_reply_keeps_ambiguous_text_as_mixed_answer():
    for text in (
        "Thinking process:\nRecall.\n\nParis.",
        "Thinking process:\nAnswer: Rome?\nAnswer: Paris",
        "Thinking process:\nAnswer: 60?\nWait, there is a stop.\n\nIt is 54.5.",
        "Thinking process:\nFinal answer: 60\nOr not.\nAnswer: 54.5",
        "# Thought process\n\nIt has kinds.\n\n## Conclusion\nAssess it.",
        "It is 42 </think> Yes",
    ):
        assert (split_reply(text).answer, split_reply(text).mixed) == (text, True)
    assert split_reply("Thinking process:\nRecall, and", cut_off=True).answer == ""


@pytest.mark.parametrize(
    "answer",
    [
        "R1 wraps its reasoning in a <think> tag. Strip it.",
        "Split the text on </think> and keep the last part.",
        "def strip(t):\n    return t.split('</think>')[-1]",
        'Match r"<think>.*?</think>" first.',
        '{"stop": ["<think>"], "n": 1}',
        "Thought process:\nIt has kinds.\nConclusion: assess it.",
    ],
)
def test_split_reply_keeps_answer_that_mentions_think_tags(answer):
    split = split_reply(answer, "Hm.")
    assert (split.answer, split.thinking, split.mixed) == (answer, "Hm.", False)


@pytest.mark.parametrize(
    "recording",
    [
        "ollama-stream-reasoning-then-answer",
        "ollama-stream-inline-think-tags",
        "llamacpp-stream-reasoning-then-answer",
    ],
)
def test_ask_separates_thinking_in_recorded_stream(pm, home, serve, recording):
    home.create_local_profile(
        "p",
        serve(
            make=FakeOpenAiServer,
            routes={"/v1/chat/completions": create_replay_handler(f"{recording}.sse")},
        ).url,
        "m",
    )
    answer = pm.ask("p", "What is the capital of France?")
    assert (answer.status, answer.answer, answer.thinking) == (
        "completed",
        "Paris",
        "I should answer briefly.",
    )


def split_randomly(rng, sequence):
    cuts = sorted(rng.sample(range(len(sequence) + 1), min(len(sequence), rng.randint(0, 25))))
    return [sequence[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def test_ask_forwards_no_thinking_for_any_chunk_boundaries(pm, home, serve):
    rng, response_chunks = random.Random(5), []
    first = serve(
        make=FakeOpenAiServer,
        routes={
            "/v1/chat/completions": lambda _: Response(
                iter(response_chunks), headers={"Content-Type": "text/event-stream"}
            )
        },
    )
    second = serve(make=FakeOpenAiServer)
    home.create_local_profile("a", first.url, "m")
    home.create_local_profile("b", second.url, "m")
    for _ in range(120):
        thought = " ".join(
            [
                "PRIVATE",
                *rng.choices(["é🤙", "<b>", "`x`", "a < b", "\n\n", "\u2028", "Answer me"], k=4),
                "PRIVATE",
            ]
        )
        answer = rng.choice(["Paris", "naïve 🤙 <thin", ANSWER_WITH_QUOTED_TAGS])
        tag = rng.choice(["think", "thinking"])
        fields = rng.choice(
            [
                {
                    rng.choice(["reasoning", "reasoning_content", "thinking"]): thought,
                    "content": answer,
                },
                {"content": f"<{tag}>{thought}</{tag}>\n{answer}"},
                {"content": f"{thought}</{tag}>{answer}"},
                {"content": f"{answer}\n<{tag}>{thought}"},
                {"content": f"Thinking process:\n{thought}\n\nFinal answer: {answer}"},
            ]
        )
        events = [
            {"choices": [{"delta": {name: piece}}]}
            for name, text in fields.items()
            for piece in split_randomly(rng, text)
        ]
        events.append({"choices": [{"finish_reason": "stop"}]})
        ending = rng.choice(["\n\n", "\r\n\r\n"])
        response_chunks[:] = split_randomly(
            rng,
            "".join(
                f"data: {json.dumps(event, ensure_ascii=False)}{ending}" for event in events
            ).encode(),
        )
        received_events = []
        result = pm.ask(
            "a",
            "Go",
            then="b",
            listen=lambda event, text, received_events=received_events: received_events.append(
                (event, text)
            ),
        )
        assert list_chat_requests(second)[-1]["messages"] == [
            {"role": "user", "content": answer}
        ], fields
        assert result.thinking.startswith(thought)
        assert (
            "".join(
                text
                for _, text in received_events[
                    : [event for event, _ in received_events].index("handover")
                ]
            )
            == thought
        )
    assert "PRIVATE" not in str(second.requests)
