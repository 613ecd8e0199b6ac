"""`rules`, `query` and `why` from a shell."""

import json
import subprocess
import sys

RULES = """reach: reports_to(X, Y) :- manager(X, Y).
reports_to(X, Z) :- manager(X, Y), reports_to(Y, Z).  % two hops or more
"""


def chain(memory, depth):
    memory.remember_batch({"subject": f"p{n}", "predicate": "manager", "value": f"p{n + 1}"} for n in range(depth))


def test_from_a_rule_file_to_a_proof_and_back(pail, memory):
    chain(memory, 2)
    assert [rule["change"] for rule in pail.json("rules", "add", "-", stdin=RULES)] == ["added"] * 2
    listed = pail("rules", "list").out
    assert [rule["change"] for rule in pail.json("rules", "add", "-", stdin=listed)] == ["unchanged"] * 2
    assert pail.json("query", "reports_to(p0, Who), not manager(Who, _)") == [
        {"bindings": {"Who": "p2"}, "confidence": 1}
    ]
    (proof,) = pail.json("why", "reports_to(p0, p2)")
    assert [(s["atom"], s["rule"]) for s in proof["supports"]] == [
        ("manager(p0, p1)", None),
        ("reports_to(p1, p2)", "reach"),
    ]
    assert "no longer follows: reports_to(p0, p2)" in pail("forget", "p1", "manager", "p2").out
    assert (
        "fails at manager(p1, p2): it held, but it was forgotten" in pail("why", "reports_to(p0, p2)", "-e", code=1).out
    )
    assert pail("query", "reports_to(p0, p2)", "-e", code=1).out == ""


def test_bad_rules_and_goals_exit_with_3_and_store_nothing(pail, memory):
    assert pail.error("rules", "add", "-", stdin=RULES + "p(X) :- q(X")["message"].startswith("line 3, column 12")
    assert pail.error("query", "lives_in(ana)")["hint"] == "write it as lives_in(_, _)"
    assert memory.rules_list() == []


def test_a_deep_proof_fits_a_screen_and_says_how_to_go_on(pail, memory):
    chain(memory, 300)
    memory.rules_add(RULES)
    lines = pail("why", "reports_to(p0, p300)").out.splitlines()
    assert len(lines) < 40 and any(line.endswith("pail why 'reports_to(p12, p300)'") for line in lines)
    assert json.loads(pail("why", "reports_to(p0, p300)", "--json").out)["truncated"]


def test_a_store_without_rules_never_loads_the_evaluator(store):
    script = """import sys, pail
memory = pail.Memory(sys.argv[1])
memory.remember("a", "diet", "b"), memory.recall(predicate="diet"), memory.forget("a", all=True)
sys.exit(any("datalog" in name for name in sys.modules))"""
    assert subprocess.run([sys.executable, "-c", script, store]).returncode == 0
