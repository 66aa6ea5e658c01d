"""Values that require quoting or escaping in `.env`."""

import random

SPECIAL_VALUES = [
    "C:\\notes\\",
    "two words",
    "C:\\my notes\\",
    "it's",
    'a "b" \\n',
    "#x",
    " padded ",
    "\\\\host\\d",
    "$x",
]


def generate_values(seed, number):
    rng = random.Random(seed)
    return ["x" + "".join(rng.choices("ab \\\\'\"#$=é", k=6)) + "x" for _ in range(number)]
