"""Seeded programs, with corrections between queries: answers, confidence, proofs and `ceased` against clingo."""

import os
from collections import Counter
from random import Random

import pytest

from pail import Memory
from pail.format.datalog import evaluation, facts

pytest.importorskip("clingo")

from tests.store.reasoning.programs import (
    CONSTANTS,
    ONE_VALUED,
    STORED,
    Clause,
    Model,
    atom,
    plain,
    random_body,
    random_program,
    split,
)

PROGRAMS = int(os.environ.get("PAIL_TEST_PROGRAMS", 200))
CHUNKS = 10
CORRECTIONS = 2


def random_atom(random, signatures, free=0.0):
    name = random.choice(sorted(signatures))
    terms = [random.choice(CONSTANTS[kind]) for kind in signatures[name]]
    return (
        plain(atom(name, terms))
        if not free
        else atom(name, [random.choice("UV") if random.random() < free else t for t in terms])
    )


def statement(fact):
    name, (subject, value) = split(fact)
    return {"subject": subject, "predicate": name, "value": int(value) if value.isdigit() else value}


def with_fact(held, fact, confidence):
    name, (subject, _) = split(fact)
    kept = {old: c for old, c in held.items() if name not in ONE_VALUED or not old.startswith(f"{name}({subject},")}
    return {**kept, fact: max(confidence, held.get(fact, 0))}


def random_goals(random, signatures):
    """Each relation with some places fixed, and one conjunction."""
    bodies = [
        [random_atom(random, {name: kinds}, 0.6)]
        for name, kinds in signatures.items()
        if name not in ("edge", "boss", "weight")
    ]
    bodies.append(random_body(random, signatures, signatures)[0])
    goals = []
    for number, body in enumerate(bodies):
        names = sorted({letter for letter in "".join(body) if letter.isupper()})
        goals.append(Clause(f"goal{number}", atom(f"goal{number}", names), body))
    return goals


def compare(memory, random, model, goals, signatures, seen, **question):
    for goal in goals:
        answers = memory.query(", ".join(goal.body), **question)
        found = {
            plain(atom(goal.name, [str(a.bindings[n]) for n in sorted(a.bindings)])): a.confidence for a in answers
        }
        assert len(found) == len(answers)
        assert found == pytest.approx({a: c for a, c in model.best.items() if split(a)[0] == goal.name}), goal.body
        seen["answers"] += len(found)
    concluded = sorted(a for a in model.best if split(a)[0] in signatures and a not in model.facts)
    for text in concluded:
        seen["proof nodes"] += model.check_proof(memory.why(text, **question).as_dict())
    # With a variable, so that proofs also come by way of tail calls.
    text = random_atom(random, signatures, 0.4)
    (model.check_proof if model.matching(text) else model.check_failure)(memory.why(text, **question).as_dict())
    if (text := random_atom(random, signatures)) not in model.best:
        model.check_failure(memory.why(text, **question).as_dict())
        seen["failures"] += 1


def run_program(path, seed, seen):
    random, warnings = Random(seed), []
    memory = Memory.init(path, on_warning=warnings.append)
    clauses, signatures = random_program(random)
    held, records = (
        {},
        [{"op": "define", "predicate": n, "cardinality": "one" if n in ONE_VALUED else "many"} for n in STORED],
    )
    for _ in range(random.randint(10, 30)):
        fact, confidence = random_atom(random, STORED), random.choice((1, 1, 0.9, 0.7, 0.5))
        held = with_fact(held, fact, confidence)
        records.append({**statement(fact), "confidence": confidence})
    memory.remember_batch(records)
    start = memory.rules_add("\n".join(clause.text() for clause in clauses))[-1].recorded_at
    goals = random_goals(random, signatures)
    first = model = Model(clauses, held, goals=goals)
    compare(memory, random, model, goals, signatures, seen)
    for _ in range(CORRECTIONS):
        if random.random() < 0.5:
            fact = random.choice(sorted(held))
            held = {other: c for other, c in held.items() if other != fact}
            ceased = memory.forget(**statement(fact)).ceased
        else:
            fact, confidence = random_atom(random, STORED), random.choice((1, 0.8, 0.6))
            held = with_fact(held, fact, confidence)
            ceased = memory.remember(**statement(fact), confidence=confidence).ceased
        before, model = model, Model(clauses, held, goals=goals)
        lost = before.best.keys() - model.best.keys() - before.facts.keys()
        assert sorted(plain(one["atom"]) for one in ceased) == sorted(a for a in lost if not a.startswith("goal"))
        seen["ceased"] += len(ceased)
        compare(memory, random, model, goals, signatures, seen)
    listed = {plain(atom("link", [b.subject, b.value])): b.derived for b in memory.list(predicate="link")}
    assert listed == {one: one not in held for one in model.matching("link(U, V)")}
    if seed % 2:
        compare(memory, random, first, goals, signatures, seen, known_at=start)
    else:
        assumed, hidden = random_atom(random, STORED), random.choice(sorted(a for a in model.best if a[:4] != "goal"))
        supposed = Model(clauses, with_fact(held, assumed, 1), [hidden], goals)
        compare(memory, random, supposed, goals, signatures, seen, assume=[assumed], without=[hidden])
    assert not warnings


@pytest.mark.parametrize("chunk", range(CHUNKS))
def test_random_programs_agree_with_clingo(tmp_path, monkeypatch, chunk):
    seen = Counter()
    if chunk % 2:
        # These programs are too small to reach the evaluator's changes of strategy otherwise.
        monkeypatch.setattr(evaluation, "MAX_TAIL_REPEATS", 1)
        monkeypatch.setattr(facts, "MIN_LOOKUPS_BEFORE_SCAN", 2)
    for seed in range(chunk * PROGRAMS // CHUNKS, (chunk + 1) * PROGRAMS // CHUNKS):
        try:
            run_program(tmp_path / str(seed), seed, seen)
        except Exception as error:
            error.add_note(f"seed {seed}:\n" + "\n".join(one.text() for one in random_program(Random(seed))[0]))
            raise
    # Agreement on empty answers would prove little.
    assert seen["answers"] > 500 and seen["proof nodes"] > 200 and seen["ceased"] > 10 and seen["failures"] > 10, seen
