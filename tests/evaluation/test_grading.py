"""Tests of `profman.evaluation.grading`."""

import random
import unicodedata
from decimal import Decimal

import pytest

from profman.evaluation.grading import contains_expected
from profman.evaluation.tasks import Task
from profman.facts import Reply
from profman.formats.thinking import split_reply

NUMBER_CONTEXTS = (
    "{}",
    "It is {}.",
    "**{}**",
    "({})",
    "x = {}",
    r"\boxed{{{}}}",
    "答案是{}。",
    "Ответ: {}",
)
WORD_CONTEXTS = ("{}", "«{}»", "**{}**", "1. {}!", "“{}”, 2", "答案是{}。")
ALPHABETS = ("abcxyz", "éüñçå", "нетрай", "αβγδέ", "אבגד", "कखगघ")
APOSTROPHES = "'\u2019\u02bc"


@pytest.mark.parametrize(
    ("expect", "answer", "passes"),
    [
        ("31.25", "It cost $31.250.", True),
        ("1000", r"\boxed{1{,}000}", True),
        ("4", "4.5, 14 or -4", False),
        ("4", "1,2,4", True),
        ("New York", "new\nyork!", True),
        ("no", "I do not know", False),
        ("東京", "首都は東京です", True),
        ("42", "<think>42</think>41", False),
        ("5", "–5", False),
        ("5", "-$5", False),
        ("5", "It is $-5", False),
        ("-5", "It is −$5.", True),
        ("-5", "It is **–5**", True),
        ("5", "The answer — 5", True),
        ("5", "pages 3–5", True),
        ("5", "- 5", True),
        ("5", "答案是5。", True),
        ("5", "答案是５", True),
        ("5", "There are five.", True),
        ("5", "twenty-five", False),
        ("1", "1. Add them.\n2. The sum is 7.", False),
        ("52", "5²", False),
        ("0.5", ".5", True),
        ("5", "It is .5", False),
        ("5", "Well...5", True),
        ("0.5", r"\frac{1}{2}", True),
        ("1", "1/2", False),
        ("1000", "1\u202f000", True),
        ("1000", "1e3", True),
        ("$5", "5.00 dollars", True),
        ("it's", "It’s", True),
        ("нет", "ранет", False),
        ("нет", "Нет.", True),
        ("café", "cafe\u0301", True),
        ("straße", "STRASSE", True),
        ("New York", "**New** York", True),
        ("C++", "C++17", True),
        ("2:25", "12:25", False),
    ],
)
def test_grading_matches_expected_answer_only_in_equivalent_notation(expect, answer, passes):
    assert Task("", expect=expect).is_met_by(Reply(split_reply(answer))) == passes


@pytest.mark.parametrize(
    ("expected", "answer", "is_correct"),
    [
        ("23", "2*3 = 6", False),
        ("3", "2*3 = 6", True),
        ("5", "minus 5", False),
        ("-5", "It is negative five.", True),
        ("5", "10 minus 5", True),
        ("5", "5 million", False),
        ("5000000", "5 million", True),
        ("1", "No one knows.", False),
        ("1", "Exactly one.", True),
        ("42", "__42__", True),
        ("42", "**42**", True),
        ("42", "Forty-two", True),
        ("5", "5. That is the total.", True),
        ("1.5", "1½", True),
        ("A", "B. It is a mammal.", False),
        ("A", "(a)", True),
        ("5", "-US$5", False),
        ("-5", "-US$5", True),
        ("5", "US$5", True),
        ("-5", "-€ 5", True),
        ("+5", "It is 5.", True),
        ("+5", "It is -5.", False),
        ("5", "0,5", False),
        ("0", "0,5", False),
        ("0.5", "Es sind 0,5.", True),
        ("0,5", "0.50", True),
        ("-2.5", "-2,5", True),
        ("0.5", r"0{,}5", True),
        ("500", "0,500", False),
        ("1500", "1,500", True),
        ("3.1416", "3,1416", True),
        ("1234.5", "1.234,5", True),
        ("5 kg", "0,5 kg", False),
        ("5", "0, 5", True),
        ("5", "0\uff0c5", True),
        ("2.5", "1.5,2.5", True),
        ("2", "1,2,4", True),
        ("5%", "-5%", False),
        ("5%", "0.5%", False),
        ("5%", "0.5% or 5%", True),
        ("5 kg", "2.5 kg", False),
        ("5 kg", "3–5 kg", True),
        ("-5 °C", "−5 °C", True),
        ("0.5 kg", "It weighs .5 kg.", True),
        ("5 each", "$5 each", True),
        ("$5 each", "-$5 each", False),
        ("page 1", "page 1,000", False),
        ("page 1", "See page 1.", True),
        ("million", "5 million", True),
        ("it's", "It´s", True),
        ("can", "I can’t.", False),
        ("Paris", "Paris's mayor", True),
        ("istanbul", "İstanbul", True),
        ("snake_case", "Use snake_case.", True),
    ],
)
def test_contains_expected_matches_answer_embedded_in_prose(expected, answer, is_correct):
    assert contains_expected(answer, expected) == is_correct


@pytest.mark.parametrize("seed", range(20))
def test_contains_expected_compares_random_numbers_by_sign_and_value(seed):
    rng = random.Random(seed)
    for _ in range(25):
        integer_part = rng.choice([0, rng.randrange(100), rng.randrange(10**7)])
        value = Decimal(f"{integer_part}.{rng.randrange(1, 100):02}")
        digits = rng.choice([f"{value}", f"{value:,}", f"{value}0", f"{value}".removeprefix("0")])
        sign = rng.choice(["", "-", "\u2013", "\u2212"])
        currency = rng.choice(["", "$", "€", "£"])
        prefix = rng.choice([sign + currency, currency + sign])
        answer = rng.choice(NUMBER_CONTEXTS).format(prefix + digits)
        expected = -value if sign else value
        assert contains_expected(answer, str(expected)), answer
        assert not contains_expected(answer, str(-expected)), answer
        assert not contains_expected(answer, str(expected * 10)), answer


@pytest.mark.parametrize("seed", range(20))
def test_contains_expected_matches_random_words_only_at_word_boundaries(seed):
    rng = random.Random(seed)
    for alphabet in ALPHABETS:
        stem = "".join(rng.choices(alphabet, k=3))
        ending = rng.choice(alphabet)
        expected = stem + rng.choice(APOSTROPHES) + ending
        word = stem + rng.choice(APOSTROPHES) + ending
        word = rng.choice([word, word.upper(), unicodedata.normalize("NFD", word)])
        context = rng.choice(WORD_CONTEXTS)
        letter = rng.choice(alphabet)
        assert contains_expected(context.format(word), expected), word
        assert not contains_expected(context.format(letter + word), expected), word
        assert not contains_expected(context.format(word + letter), expected), word
