import json
import random
import re
import tomllib

import pytest

from pail.cli.hosts import jsonc, toml


def any_value(dice, depth=0):
    kind = dice.randrange(5 if depth < 3 else 2)
    if kind < 2:
        return dice.choice(["a, b", "// no comment", '/* "', "]}", "é\\", 7, None, 1.5])
    if kind == 2:
        return [any_value(dice, depth + 1) for _ in range(dice.randrange(4))]
    return {key: any_value(dice, depth + 1) for key in dice.sample("abcde", dice.randrange(4))}


def as_typed(dice, value):
    def gap():
        return dice.choice(["", " ", "\n  ", "\r\n\t", ' // note, "x\n', "/* note, ] */"])

    if not isinstance(value, dict | list):
        return json.dumps(value)
    keys = [f'"{key}"{gap()}:' for key in value] if isinstance(value, dict) else [""] * len(value)
    values = value.values() if isinstance(value, dict) else value
    members = [f"{gap()}{key}{gap()}{as_typed(dice, one)}{gap()}" for key, one in zip(keys, values, strict=True)]
    inside = ",".join(members) + dice.choice(["", "," * bool(members)]) + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def test_any_json_with_comments_can_be_changed_into_any_other_value():
    for seed in range(1500):
        dice = random.Random(seed)
        old, new = any_value(dice), any_value(dice)
        text = as_typed(dice, old)
        assert jsonc.loads(text) == old, seed
        assert jsonc.rewritten(text, old) == text, seed
        assert jsonc.loads(jsonc.rewritten(text, new)) == new, seed


def test_adding_a_member_and_taking_it_out_keeps_every_comment():
    for seed in range(500):
        dice = random.Random(seed)
        old = {"x": any_value(dice), "y": [any_value(dice)]}
        text = as_typed(dice, old)
        added = jsonc.rewritten(text, {**old, "y": [*old["y"], "mine"], "z": {"mine": 1}})
        assert re.sub(r"\s", "", jsonc.rewritten(added, old)) == re.sub(r"\s", "", text), seed


@pytest.mark.parametrize("before", ["", "a = 1", 'a = """\n[s.pail]\nb = 2\n"""\n', "[[t]]\nb = 1\n[s.other]\nb = 1\n"])
def test_a_toml_table_is_added_changed_and_dropped_among_text_that_looks_like_it(before):
    old = tomllib.loads(before)
    text = before
    for table in ({"b": 'say "ø" \\ 😀', "c": ["x"]}, {"b": "y", "c": ["x"]}):
        new = {**old, "s": {**old.get("s", {}), "pail": table}}
        text = toml.rewritten(text, new)
        assert tomllib.loads(text) == new
    assert toml.rewritten(text + "[s.pail.env]\nA = 'b'\n", old).rstrip() == before.rstrip()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "layout",
    [
        '# top\ns = { a = { b = "x" } } # why\n',
        's.a.b = "x" # why\nz = 1.0\n',
        '[s]\na = { b = "x" }\n\n# why\n[z]\n',
        '[s."a b"]\nb = 1\n\n# why\n[z]\nwhen = 2026-01-01\n\n[s.c]\nb = 2\n',
    ],
)
def test_toml_in_any_layout_takes_a_table_and_keeps_its_comments(layout, newline):
    text = layout.replace("\n", newline)
    old = tomllib.loads(text)
    added = toml.rewritten(text, {**old, "s": {**old["s"], "pail": {"args": ["mcp"]}}})
    assert tomllib.loads(added)["s"] == {**old["s"], "pail": {"args": ["mcp"]}}
    assert "# why" in added and added.count("\n") == added.count(newline)
    assert "".join(toml.rewritten(added, old).split()) == "".join(text.split())
