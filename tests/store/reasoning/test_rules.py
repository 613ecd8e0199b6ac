"""Rules over a store: what clingo cannot check, such as time, spelling, agents, limits and the reads made."""

import orjson
import pytest

from pail import Memory, Refused
from pail.store.reading.view import View
from pail.store.reasoning import answers as reasoning

REACH = "reach: reports_to(X, Y) :- manager(X, Y).\nreports_to(X, Z) :- manager(X, Y), reports_to(Y, Z)."


def state(memory, *facts):
    memory.remember_batch(dict(zip(("subject", "predicate", "value", "confidence"), f, strict=False)) for f in facts)


def rows(memory, goal, **question):
    return [tuple(answer.bindings.values()) for answer in memory.query(goal, **question)]


def refusal(attempt, *arguments, **options):
    with pytest.raises(Refused) as caught:
        attempt(*arguments, **options)
    return caught.value


@pytest.fixture
def company(memory):
    memory.schema_set("manager", type="ref")
    state(memory, ("ana", "manager", "bo"), ("bo", "manager", "cy"))
    memory.rules_add(REACH)
    return memory


def test_confidence_falls_to_the_next_proof_and_then_the_conclusion_goes(memory):
    memory.rules_add("""mapped(T) :- maps(_, T).  mapped(T) :- confirms(_, T).
        viable(P) :- found(_, P), mapped(target).  lead(P) :- found(_, P).""")
    state(memory, ("debugger", "found", "write_phys", 0.9), ("review", "maps", "target", 0.7))
    then = memory.history(since="1d")[-1].at
    state(memory, ("trace", "confirms", "target", 0.9))
    assert memory.query("viable(P)") == [({"P": "write_phys"}, 0.81)]
    assert memory.forget("trace", "confirms", "target").ceased == []
    assert memory.why("viable(write_phys)").confidence == 0.63
    ceased = memory.forget("review", "maps", "target").ceased
    assert [one["atom"] for one in ceased] == ["mapped(target)", "viable(write_phys)"]
    assert memory.query("viable(P)") == [] and rows(memory, "lead(P)") == [("write_phys",)]
    assert memory.why("viable(write_phys)").as_dict()["failed"][0]["atom"] == "mapped(target)"
    assert memory.why("viable(write_phys)", known_at=then).confidence == 0.63


def test_constants_compare_as_the_fold_compares_them_and_keep_their_spelling(memory):
    state(memory, ("Ana", "v", " OSLO"), ("bo", "v", "Oslo"), ("42", "v", 1.0), ("t", "v", True), ("s", "v", "1"))
    memory.rules_add("copy(S, V) :- v(S, V).")
    assert rows(memory, "v(S, oslo)") == [("Ana",), ("bo",)]
    assert rows(memory, "v(A, V), copy(bo, V), copy(A, W)") == [("Ana", " OSLO", " OSLO"), ("bo", "Oslo", "Oslo")]
    assert [rows(memory, f"v(S, {value})") for value in ("1", '"1"', "true")] == [[("42",)], [("s",)], [("t",)]]
    assert rows(memory, "v(42, V)") == [(1,)]
    memory.rules_add('label(S, L) :- v(S, true), L = "Very True".')
    assert rows(memory, 'label(t, L), X = "New York"') == [("Very True", "New York")]
    assert rows(memory, 'v(S, ""), v("", _)') == []


def test_comparisons_arithmetic_and_aggregates(memory):
    state(memory, ("a", "price", 0.1), ("b", "price", 0.1, 0.5), ("c", "price", 0.2), ("d", "price", "free"))
    state(memory, ("a", "due", "2026-03-01"), ("b", "due", "2026-03-01T01:00:00+09:00"))
    memory.rules_add("""all(sum(N), count(N), count(S), max(N)) :- price(S, N).  none(count(S)) :- diet(S, _).
        first(min(D)) :- due(_, D).""")
    assert memory.query("all(S, K, C, M)") == [({"S": 0.4, "K": 3, "C": 4, "M": 0.2}, 0.5)]
    assert rows(memory, "none(N)") == [(0,)]
    assert rows(memory, "due(S, _D), _D < 2026-03-01") == [("b",)]
    assert rows(memory, "first(D)") == [("2026-03-01T01:00:00+09:00",)]
    assert rows(memory, "due(a, _D), Days = 2026-03-11 - _D, H = 7 / 2") == [(10, 3.5)]
    assert rows(memory, "price(S, _N), _N * 3 > 0.3") == [("c",)]
    assert rows(memory, "X = 1 / 0") == []


def test_as_of_uses_todays_rules_and_known_at_those_of_the_time(memory):
    memory.remember("ana", "manager", "bo", at="2026-01-01")
    before_rules = memory.history("ana")[0].recorded_at
    memory.rules_add(REACH)
    memory.remember("bo", "manager", "cy", at="2026-06-01")
    assert rows(memory, "reports_to(ana, W)", as_of="2026-03-01") == [("bo",)]
    assert "2026-06" not in str(memory.why("reports_to(ana, cy)", as_of="2026-03-01"))
    assert rows(memory, "reports_to(ana, W)", known_at=before_rules) == []


def test_what_if_is_as_remember_and_forget_would_be_and_stores_nothing(company, store):
    company.remember("ana", "desk", 7, because=[company.recall(subject="ana")[0].id])
    files = sorted(store.rglob("*"))
    assert rows(company, "reports_to(ana, W)", assume=["manager(bo, dee)"]) == [("bo",), ("dee",)]
    assert rows(company, "reports_to(ana, W)", assume=["manager(bo, dee)"], as_of="+1d") == [("bo",), ("dee",)]
    assert rows(company, "reports_to(ana, W)", without=["manager(bo, _)"]) == [("bo",)]
    assert rows(company, "desk(ana, D)", without=["manager(ana, bo)"]) == []
    assert rows(company, "desk(ana, D)", assume=["manager(ana, dee)"]) == []
    assert company.why("reports_to(cy, z)", assume=["manager(cy, z)"]).supports[0]["assumed"]
    assert refusal(company.query, "manager(A, B)", assume=["manager(ana, X)"]).code == "unsafe_variable"
    assert refusal(company.query, "manager(A, B)", assume=["manager(ana, 5)"]).code == "wrong_type"
    assert refusal(company.query, "manager(A, B)", without=["manager(Ana, Bo)"]).code == "unsafe_variable"
    assert sorted(store.rglob("*")) == files


def test_answers_come_only_from_the_agents_own_beliefs(company, store):
    coder = Memory(store, agent="coder")
    coder.remember("cy", "manager", "dee")
    assert rows(coder, "reports_to(X, Y)") == [("cy", "dee")]
    assert rows(company, "reports_to(X, dee)") == []
    assert rows(Memory(store, agent="coder", with_shared=True), "reports_to(X, dee)") == [("ana",), ("bo",), ("cy",)]
    assert refusal(company.why, id=coder.recall()[0].id).code == "unknown_id"


def test_derived_beliefs_join_the_stored_ones_and_pass_filters(company):
    state(company, ("ana", "reports_to", "bo"), ("cy", "manager", "dee", 0.5))
    listed = company.recall(predicate="reports_to", subject="ANA")
    assert {(b.value, b.derived) for b in listed} == {("bo", False), ("cy", True), ("dee", True)}
    assert len(company.recall(predicate="reports_to", min_confidence=0.9)) == 3
    assert [b.subject for b in company.list(predicate="reports_to", value="dee")] == ["ana", "bo", "cy"]
    assert company.why(id=listed[0].id).atom == f"reports_to(ana, {listed[0].value})"
    assert not any(belief.derived for belief in company.recall())


def test_rules_have_names_and_a_history(company):
    assert [rule.change for rule in company.rules_add(REACH.replace(", ", ","))] == ["unchanged"] * 2
    company.rules_add("reach: reports_to(X, Y) :- boss(X, Y). reach: reports_to(X, X) :- boss(X, _).")
    assert refusal(company.rules_remove, "reach", "typo").code == "unknown_rule"
    assert (
        refusal(company.rules_add, "fine(a). boss(X, Y) :- manager(X, Y), not reports_to(X, Y).").code == "unstratified"
    )
    assert len(company.rules_list()) == 2
    company.rules_remove("reach")
    assert [r.change for r in company.rules_list(history=True) if r.name == "reach"] == ["added", "replaced", "removed"]
    assert company.query("reports_to(X, Y)") == []


def test_a_sync_that_makes_the_rules_invalid_leaves_plain_reads_and_writes_working(company, tmp_path, warnings):
    other = Memory.init(tmp_path / "other")
    company.rules_add("a: likes(X, tea) :- manager(X, _), not odd(X).")
    other.rules_add("b: odd(X) :- manager(X, _), not likes(X, tea).")
    company.sync(tmp_path / "other")
    assert [finding.severity for finding in company.lint() if finding.code == "invalid_rules"] == ["error"]
    company.remember("ana", "likes", "jam")
    company.remember("cy", "manager", "dee")
    assert [belief.value for belief in company.recall(predicate="likes")] == ["jam"]
    assert "cycle through negation" in warnings[-1]
    assert refusal(company.query, "odd(X)").code == "unstratified"
    assert len(company.query("reports_to(ana, W)")) == 3
    company.rules_remove("b")
    assert len(company.recall(predicate="likes")) == 4


def test_a_stored_rule_that_cannot_be_read_is_reported_and_can_be_removed(company, store):
    (store / "wal" / "x.jsonl").write_text('{"op": "rule", "name": "Bad one", "text": "p(", "recorded_at": 1.7e9}\n')
    assert [f.code for f in company.lint() if f.severity == "error"] == ["invalid_rules"]
    assert len(company.recall(predicate="manager")) == 2
    assert "Bad one" in refusal(company.query, "reports_to(X, Y)").message
    company.rules_remove("Bad one")
    assert not [f for f in company.lint() if f.severity == "error"]


def test_lint_reports_each_violation_of_a_constraint_for_each_agent(memory, store):
    memory.rules_add(":- diet(P, vegan), likes(P, steak).")
    state(memory, ("ana", "diet", "vegan"), ("ana", "likes", "steak"), ("bo", "diet", "vegan"))
    state(Memory(store, agent="x"), ("bo", "likes", "steak"), ("cy", "likes", "steak"), ("cy", "diet", "Vegan"))
    assert [(f.severity, f.agent, f.subject) for f in memory.lint()] == [
        ("error", "shared", "ana"),
        ("error", "x", "cy"),
    ]


def test_a_runaway_rule_stops_and_blocks_no_write_or_plain_read(memory, monkeypatch, warnings):
    monkeypatch.setenv("PAIL_MAX_CONCLUSIONS", "5000")
    monkeypatch.setattr(reasoning, "MAX_CONCLUSIONS_PER_WRITE", 5000)
    state(memory, ("a", "n", 1))
    memory.rules_add("up: n(S, X + 1) :- n(S, X).  big(2). big(X * X) :- big(X).")
    assert "the rule up reached the limit of 500 " in refusal(memory.query, "n(a, X)").message
    assert refusal(memory.query, "big(X)").code == "rule_limit"
    assert memory.remember("a", "n", 7).change == "replaced" and any("incomplete" in one for one in warnings)
    assert [belief.value for belief in memory.recall(predicate="n")] == [7]


def test_a_question_does_not_run_away_where_the_rules_do_not(memory):
    memory.rules_add("n(1). n(2). n(3). good(3). good(N) :- M = N + 1, good(M), n(N).")
    assert rows(memory, "good(1)") == [()] and rows(memory, "good(7)") == []


def test_a_query_and_a_write_read_only_the_facts_that_they_need(company, monkeypatch):
    state(company, *((f"p{n}", "manager", f"p{n // 5}") for n in range(1, 3000)))
    company.compact()
    folded, fold = [], View.fold
    monkeypatch.setattr(View, "fold", lambda view, records: folded.extend(records) or fold(view, records))
    assert rows(company, "reports_to(p200, W)") == [("p0",), ("p1",), ("p40",), ("p8",)]
    assert len(folded) == 4
    assert len(company.forget("p2999", "manager", "p599").ceased) == 5
    assert len(folded) < 50


@pytest.mark.parametrize("step", ["manager(X, Y), up(Y, Z)", "up(X, Y), manager(Y, Z)"])
def test_a_chain_5000_deep_takes_linear_work_and_has_a_short_proof(memory, monkeypatch, step):
    monkeypatch.setenv("PAIL_MAX_CONCLUSIONS", "20000")
    state(memory, *((f"p{n}", "manager", f"p{n + 1}") for n in range(5000)))
    memory.rules_add(f"up(X, Y) :- manager(X, Y). up(X, Z) :- {step}.")
    assert len(memory.recall(subject="p0", predicate="up")) == len(memory.query("up(W, p5000)")) == 5000
    for atom, holds in (("up(p0, p5000)", True), ("up(p0, nobody)", False)):
        proof = memory.why(atom).as_dict()
        assert proof["holds"] == holds and len(orjson.dumps(proof)) < 100_000
        assert proof.get("truncated") or not holds


def test_a_wide_aggregate_says_how_many_inputs_it_left_out(memory):
    state(memory, *((f"p{n}", "cost", 1) for n in range(500)))
    memory.rules_add("total(sum(N)) :- cost(_, N).")
    proof = memory.why("total(T)").as_dict()
    assert (proof["atom"], len(proof["supports"]) + proof["omitted"]) == ("total(500)", 500)


def test_why_quotes_evidence_from_a_partly_ended_note_but_never_from_a_purged_one(memory):
    note = memory.remember(text="I'm vegan now, and allergic to kiwi")
    memory.remember_batch(
        {"subject": "user", "predicate": p, "value": v, "evidence": {"id": note.id, "start": start, "end": end}}
        for p, v, start, end in (("diet", "vegan", 0, 13), ("allergic_to", "kiwi", 19, 35))
    )
    (kiwi,) = memory.forget("user", "allergic_to", "kiwi").ended
    proof = memory.why("diet(user, vegan)").as_dict()
    assert (proof["evidence"]["text"], proof["evidence"]["status"]) == ("I'm vegan now", "active")
    assert "kiwi" not in str([proof, memory.why("allergic_to(user, X)"), memory.why("allergic_to(user, nuts)")])
    assert memory.why(id=kiwi.id).as_dict()["reason"].startswith("it was forgotten")
    memory.remember_batch([{"subject": "user", "predicate": "avoids", "value": "meat", "evidence": {"id": note.id}}])
    assert memory.why("avoids(user, meat)").as_dict()["evidence"]["text"] == "I'm vegan now, and allergic to […]"
    memory.forget(id=note.id, purge=True)
    assert memory.why("diet(user, vegan)").as_dict()["evidence"].keys() == {"id", "start", "end", "status"}
