"""Rules: a four-hop query beside an exact recall, a closure beside clingo, and a very deep chain.

Run `python -m bench.rules`. Every figure is the median of whole processes, which take turns.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bench.timing import PAIL, Command, Cost, in_turn, run

RULES = """
reports_to(X, Y) :- manager(X, Y).
reports_to(X, Z) :- manager(X, Y), reports_to(Y, Z).
"""
REPORTS_PER_MANAGER = 10
HOPS = 4
CHAIN_DEPTH = 5000
CLINGO = """
import clingo, sys
control = clingo.Control()
control.load(sys.argv[1])
control.ground([("base", [])])
control.solve(on_model=lambda model: print("\\n".join(map(str, model.symbols(shown=True)))))
"""


def boss(person: int) -> int:
    return (person - 1) // REPORTS_PER_MANAGER


def company(people: int) -> Iterator[tuple[str, str, object]]:
    """Four facts a person. One of them is the manager, in a tree whose root is person 0."""
    for person in range(1, people + 1):
        yield f"p{person}", "manager", f"p{boss(person)}"
        yield f"p{person}", "lives_in", f"city{person % 500}"
        yield f"p{person}", "works_at", f"team{person % 900}"
        yield f"p{person}", "daily_step_goal", 4000 + person % 7000


def make_store(path: Path, facts: Iterable[tuple[str, str, object]]) -> list[str | Path]:
    """The start of a command on a new store. Other processes fill it: a child's peak memory starts at its parent's."""
    batch, rules = path.with_suffix(".jsonl"), path.with_suffix(".dl")
    with batch.open("w") as file:
        file.writelines(json.dumps({"subject": s, "predicate": p, "value": v}) + "\n" for s, p, v in facts)
    rules.write_text(RULES)
    pail: list[str | Path] = [PAIL, "--store", path]
    for step in (["init", "--embedder", "none"], ["remember", "--batch", batch], ["rules", "add", rules], ["compact"]):
        run([*pail, *step])  # type: ignore[misc]
    return pail


def checked(command: Callable[[int], Command], lines: int) -> Callable[[int], Cost]:
    def contender(number: int) -> Cost:
        cost = run(command(number))
        if (count := cost.stdout.count(b"\n")) != lines:
            raise RuntimeError(f"{command(number)} printed {count} lines, not {lines}")
        return cost._replace(stdout=b"")

    return contender


def report(title: str, costs: dict[str, Cost]) -> None:
    base = next(iter(costs.values())).seconds
    print(title)
    for name, cost in costs.items():
        print(f"  {name:<34} {cost.seconds * 1000:9.0f} ms {cost.mib:6.0f} MiB {cost.seconds / base:7.2f}x", flush=True)


def depth(person: int) -> int:
    return 0 if person == 0 else 1 + depth(boss(person))


def four_hops(pail: Command, people: int, rounds: int) -> None:
    deep = [person for person in range(people) if depth(person) == HOPS]

    def person(number: int) -> str:
        return f"p{deep[number * 7919 % len(deep)]}"

    joined = "manager({}, A), manager(A, B), manager(B, C), manager(C, D)"
    contenders = {
        "exact recall": checked(lambda n: [*pail, "--json", "recall", "-s", person(n), "-p", "manager"], 1),
        "query, recursive rule": checked(lambda n: [*pail, "--json", "query", f"reports_to({person(n)}, W)"], HOPS),
        "query, four joins": checked(lambda n: [*pail, "--json", "query", joined.format(person(n))], 1),
        "why": checked(lambda n: [*pail, "--json", "why", f"reports_to({person(n)}, p0)"], 1),
    }
    report(f"Four hops from one subject, among {4 * people:,} facts", in_turn(contenders, rounds))


def closure(pail: Command, folder: Path, people: int, rounds: int) -> None:
    """Of clingo, from a file of the edges, and of Pail, from the store. Both print every pair."""
    program = folder / "closure.lp"
    edges = "".join(f"manager(p{person}, p{boss(person)}).\n" for person in range(1, people + 1))
    program.write_text(f"{edges}{RULES}#show reports_to/2.\n")
    pairs = sum(map(depth, range(people + 1)))
    contenders = {
        "clingo": checked(lambda _: [sys.executable, "-c", CLINGO, program], pairs),
        "pail": checked(lambda _: [*pail, "--json", "query", "reports_to(X, Y)"], pairs),
    }
    report(f"The closure of {people:,} edges", in_turn(contenders, rounds))


def chain(folder: Path, rounds: int) -> None:
    pail = make_store(folder / "chain", ((f"p{n}", "manager", f"p{n + 1}") for n in range(CHAIN_DEPTH)))
    proof = [*pail, "why", f"reports_to(p0, p{CHAIN_DEPTH})"]
    lines = run(proof).stdout.count(b"\n")
    contenders = {
        "query, from its foot": checked(lambda _: [*pail, "--json", "query", "reports_to(p0, W)"], CHAIN_DEPTH),
        "query, from its head": checked(
            lambda _: [*pail, "--json", "query", f"reports_to(W, p{CHAIN_DEPTH})"], CHAIN_DEPTH
        ),
        f"why, end to end ({lines} lines)": checked(lambda _: proof, lines),
    }
    report(f"A chain {CHAIN_DEPTH:,} deep", in_turn(contenders, rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000, help="at least 5,000")
    parser.add_argument("--rounds", type=int, default=21, help="of the four-hop query; the others get a seventh")
    arguments = parser.parse_args()
    people, slow_rounds = arguments.facts // 4, max(1, arguments.rounds // 7)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(XDG_CACHE_HOME=str(folder / "cache"), PAIL_EMBEDDER="none", PAIL_AGENT="shared")
        pail = make_store(folder / "company", company(people))
        four_hops(pail, people, arguments.rounds)
        closure(pail, folder, people, slow_rounds)
        chain(folder, slow_rounds)


if __name__ == "__main__":
    main()
