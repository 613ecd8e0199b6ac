"""What the parser and the checks on a set of rules accept, and what they say of the rest."""

from random import Random

import pytest

from pail import Refused
from pail.format.datalog.parser import parse_goal, parse_rules
from pail.format.datalog.program import Program


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("p(X):-q(X,_),!r(X). % why", "p(X) :- q(X, _), not r(X)."),
        ('# c\n:- q(X, \'it\\\'s "%"\'), X \\= "Ana".', ':- q(X, "it\'s \\"%\\""), X != "Ana".'),
        ("p(X-1, -2.5) :- q(X, D), D>=2026-03-01.", 'p(X - 1, -2.5) :- q(X, D), D >= "2026-03-01".'),
        ("p(Y) :- q(X, _), Y is (X+1)*2-(X-X).", "p(Y) :- q(X, _), Y = (X + 1) * 2 - (X - X)."),
        ('p(true, "true", 大阪, हिन्दी, 1).', 'p(true, "true", 大阪, हिन्दी, 1).'),
        ('alarm :- "2fa"(_, count), not(quiet).', 'alarm :- "2fa"(_, count), not quiet.'),
    ],
)
def test_a_rule_is_stored_in_one_form_that_reads_back_the_same(given, text):
    assert [rule.text for rule in parse_rules(given)] == [rule.text for rule in parse_rules(text)] == [text]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("p(X) :- q(X, Y)", "line 1, column 16", "found the end"),
        ("% one\n\np(X) :- q(X Y).", "line 3, column 13", "found 'Y'"),
        ('p("open).', "line 1, column 3", "never closed"),
        ("p(X) :- q(X, us-east-1).", "line 1, column 16", "needs numbers"),
        ("p(X) :- q(X, 007).", "line 1, column 14", "starts with 0"),
        ("p(99999999999999999999).", "line 1, column 3", "64 bits"),
        ("p(1e999).", "line 1, column 3", "64 bits"),
        ("p(2026-13-01).", "line 1, column 3", "no date"),
        ("P(X) :- q(X, _).", "line 1, column 1", "lower case"),
        ("p(X) :- q(X, sum(N)).", "line 1, column 14", "not a value"),
        ('p("C:\\d").', "line 1, column 3", "escape"),
        ("p(" + "(" * 5000 + ").", "line 1, column 103", "over 100"),
    ],
    ids=range(12),
)
def test_a_syntax_error_has_a_line_and_a_column(text, place, cause):
    with pytest.raises(Refused) as refusal:
        parse_rules(text)
    assert refusal.value.message.startswith(place + ":") and cause in refusal.value.message


@pytest.mark.parametrize(
    "text",
    [
        "p(X, Y) :- q(X, _).",
        "p(X) :- q(X, _), not r(X, Y).",
        "p(X) :- q(X, _), Y > 3.",
        "p(Y + 1) :- q(_, _).",
        "p(X) :- q(X, Y + 1).",
        "p(sum(Y)) :- q(_, _).",
        "p(X) :- q(X, _), Y = Y + 1.",
        "p(Y).",
    ],
)
def test_an_unsafe_variable_is_named(text):
    with pytest.raises(Refused, match="the variable Y is unsafe"):
        parse_rules(text)


@pytest.mark.parametrize(
    ("text", "through"),
    [
        ("p(X) :- q(X, _), not p(X).", "negation"),
        ("p(X) :- q(X, _), not r(X). r(X) :- s(X). s(X) :- p(X).", "negation"),
        ("p(count(X)) :- r(X). r(X) :- p(X).", "an aggregate"),
    ],
)
def test_a_cycle_through_negation_or_an_aggregate_spoils_only_what_depends_on_it(text, through):
    program = Program(parse_rules(text + "above(X) :- p(X). apart(X) :- q(X, _)."))
    program.check([("apart", 1)])
    with pytest.raises(Refused, match=f"cycle through {through}"):
        program.check([("above", 1)])


def test_thousands_of_rules_in_a_row_are_stratified_without_recursion():
    program = Program(parse_rules("".join(f"p{n} :- not p{n + 1}." for n in range(3000))))
    assert not program.cycles and program.strata["p0", 0] == 3000


def test_any_text_is_parsed_or_refused():
    random, accepted = Random(1), 0
    pieces = [
        "p",
        "(",
        ")",
        ",",
        ".",
        ":-",
        "X",
        "_",
        "not ",
        "=",
        "-",
        "1",
        '"',
        "'",
        "sum",
        ":",
        "\0",
        "é",
        "٣",
        "\\",
    ]
    for _ in range(3000):
        parts = ["p", "(", "X", ")", ":-", "q", "(", "X", ",", "1", ")", "."]
        for _ in range(random.randint(1, 3)):
            parts[(at := random.randrange(len(parts))) : at + random.randint(0, 1)] = [random.choice(pieces)]
        for parse, text in ((parse_goal, "".join(parts[5:])), (parse_rules, "".join(parts))):
            try:
                parsed = parse(text)
            except Refused as refusal:
                assert refusal.message.startswith("line 1, column ")
                continue
            for rule in parsed if parse is parse_rules else ():
                accepted += 1
                assert parse_rules(rule.text)[0].text == rule.text
    assert accepted > 50
