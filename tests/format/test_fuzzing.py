"""A short seeded run of each fuzz target, and the inputs that are built to exhaust memory."""

import random
import re
import tracemalloc

import pytest
import zstandard

from pail.format.segment.reader import salvage_lines
from tests.format import fuzzing

ROUNDS = 1500
ODD_VALUES = [
    *b'null true -1 0 1 1e308 -0.0 18446744073709551615 99999999999999999999 "" " " [] {} [[]] [null] {"id":1}'.split(),
    *rb'"\u0000" "\ud800" "\udbff\udfff" "never" "0001-01-01" "9999-12-31T23:59:59.999999Z" "erase" "erased"'.split(),
    b"[" * 300 + b"]" * 300,
]
JSON_VALUE = re.compile(rb'"[^"]*"|[\d.]+|\[[^\[\]]*\]')


def mutated(data, dice):
    for _ in range(dice.choice([1, 1, 2, 4])):
        start = dice.randrange(len(data) + 1)
        if dice.random() < 0.6 and (value := JSON_VALUE.search(data, start)):
            data = data[: value.start()] + dice.choice(ODD_VALUES) + data[value.end() :]
        else:
            filler = dice.choice([b"", dice.randbytes(1), b"9", b"0", data[dice.randrange(len(data) + 1) :][:9]])
            data = data[:start] + filler + data[start + dice.choice([0, 1, 1, 8]) :]
    return data


@pytest.mark.parametrize("name", fuzzing.TARGETS)
def test_a_parser_survives_mutated_input(name):
    target, examples = fuzzing.TARGETS[name]
    dice = random.Random(name)
    for _ in range(ROUNDS):
        target(mutated(dice.choice(examples), dice))


def test_a_frame_that_lies_about_its_size_takes_little_memory():
    header = zstandard.MAGIC_NUMBER.to_bytes(4, "little") + b"\xa4" + (1 << 20).to_bytes(4, "little")
    repeated_byte = ((128 << 10) << 3 | 2).to_bytes(3, "little") + b"x"
    tracemalloc.start()
    try:
        assert list(salvage_lines(header + repeated_byte * 5000)) == []
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
