import io
import json

import pytest

from pail import Memory, Refused


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def relation(subject, name, target):
    return {"type": "relation", "from": subject, "to": target, "relationType": name}


def polign(*events):
    rows = [
        f"m-{index:024x}  "
        + json.dumps({"subject": "user", "observed_at": f"2026-01-0{day}T00:00:00.000000000Z", **event})
        for index, (day, event) in enumerate(events)
    ]
    return "\n".join(["ID   METADATA", *rows, f"total: {len(rows)}"])


PETS = "subject,predicate,value\nana,pet,cat\nana,pet,dog\nana,pet,cat\nana,likes,kiwi\n"
ONE_NOTE = {
    "csv": "subject,text\nuser,Likes kiwi\n",
    "jsonl": '{"text": "Likes kiwi"}',
    "markdown": "- Likes kiwi\n",
    "mcp": lines({"type": "entity", "name": "user", "observations": ["Likes kiwi"]}),
    "mem0": json.dumps([{"memory": "Likes kiwi", "created_at": "2026-01-01T00:00:00Z"}]),
    "agnt": json.dumps({"memories": [{"content": "Likes kiwi"}]}, indent=1),
    "polign": polign((1, {"predicate": "note", "value": "Likes kiwi"})),
    "lemmalog": "user --note--> Likes kiwi",
}


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize("name", ONE_NOTE)
def test_each_format_is_detected_and_imported_once(memory, load, facts, name, purge):
    assert load(ONE_NOTE[name], dry_run=True) == (name, 1, 0, 0) and facts() == []
    assert load(ONE_NOTE[name]) == (name, 1, 0, 0)
    assert facts() == [("user", "note", "Likes kiwi")]
    memory.forget("user", all=True, purge=purge)
    assert load(ONE_NOTE[name]) == (name, 0, 1, 0) and facts() == []


def test_rows_without_times_keep_their_order(memory, load, facts):
    load(PETS)
    assert facts(predicate="pet") == [("ana", "pet", "cat")]
    memory.remember("ana", "pet", "fish")
    assert load(PETS).stored == 0
    assert facts(predicate="pet") == [("ana", "pet", "fish")]


def test_an_edited_file_adds_only_what_is_new(memory, load, facts):
    load(PETS)
    memory.forget("ana", "likes", "kiwi")
    assert load(PETS.replace("\n", "\nana,likes,fig\n", 1)).stored == 1
    assert facts(predicate="likes") == [("ana", "likes", "fig")]


def test_each_agent_imports_for_itself(load, store):
    load(PETS)
    assert Memory(store, agent="bot").import_(io.BytesIO(PETS.encode())).stored == 4


def test_a_change_of_type_does_not_make_a_row_new(memory, load):
    load("subject,predicate,value\nana,vegan,yes\n")
    memory.schema_set("vegan", type="boolean", force=True)
    assert load("subject,predicate,value\nana,vegan,yes\n") == ("csv", 0, 1, 0)


def test_relations_hold_many_values(load, facts, warnings):
    load(lines(*(relation("Ana", name, to) for name in ("works_at", "is friend's pal") for to in ("A", "B"))))
    assert [fact[1:] for fact in facts()] == [(p, to) for p in ("is_friend_s_pal", "works_at") for to in "AB"]
    assert len(warnings) == 1 and "works_at now holds many" in warnings[0]


@pytest.mark.parametrize("is_defined", [False, True])
def test_an_import_never_redefines_a_predicate_in_use(memory, load, facts, warnings, is_defined):
    if is_defined:
        memory.schema_set("works_at", description="mine")
    else:
        memory.remember("bo", "works_at", "Old")
    before = memory.schema()
    load(lines(relation("Ana", "works_at", "A"), relation("Ana", "works_at", "B")))
    assert memory.schema() == before and facts(subject="ana") == [("Ana", "works_at", "B")]
    assert "pail schema set works_at --many" in warnings[-1]


def test_a_second_value_in_an_edited_file_is_pointed_out(load, warnings):
    load(lines(relation("Ana", "works_at", "A")))
    load(lines(relation("Ana", "works_at", "A"), relation("Ana", "works_at", "B")))
    assert "pail schema set works_at --many" in warnings[-1]


def test_a_strict_store_stays_strict(tmp_path):
    strict = Memory.init(tmp_path / "strict", strict=True)
    with pytest.raises(Refused, match="strict"):
        strict.import_(io.BytesIO(b"Ana --knows--> Bo"))


def test_the_graph_as_the_mcp_server_returns_it(load, facts):
    entity = {"name": "Ana", "entityType": "person", "observations": ["Tall"]}
    load(json.dumps({"entities": [entity], "relations": [relation("Ana", "knows", "Bo")]}))
    assert facts() == [("Ana", "knows", "Bo"), ("Ana", "note", "Tall"), ("Ana", "type", "person")]


def test_a_bad_line_of_the_mcp_file_can_be_skipped(load, facts):
    text = "{oops\n" + lines({"type": "entity"}, relation("Ana", "knows", "Bo"), {"type": "other"})
    with pytest.raises(Refused, match=r"line 1: .*line 2: .*'name'.*line 4: "):
        load(text)
    assert load(text, skip_bad=True).skipped == 3 and facts() == [("Ana", "knows", "Bo")]


def test_mem0(load, store, facts, warnings):
    row = {"id": "u1", "memory": "Aisle", "userId": 7, "agent_id": "Travel", "metadata": {"id": 1}, "run_id": "r"}
    row["created_at"] = "2026-02-03T09:15:00-08:00"
    graph = [{"source": "ana", "relationship": "knows", "destination": "bo"}]
    load(json.dumps({"next": "page-2", "results": [row], "relations": graph}))
    (belief,) = Memory(store, agent="travel").recall()
    assert (belief.subject, belief.since) == ("7", "2026-02-03T17:15:00.000000Z")
    assert belief.meta == {"id": 1, "mem0_id": "u1", "run_id": "r"}
    assert facts() == [("ana", "knows", "bo")] and "one page of more" in warnings[0]


def test_agnt(memory, load):
    row = {"agentId": "orchestrator", "memoryType": "tool_guidance", "content": "x", "relevance_score": 1.4}
    load(json.dumps([row | {"createdAt": "2026-05-03 08:00:00"}]))
    (belief,) = memory.recall()
    assert (belief.kind, belief.confidence, belief.meta) == ("tool_guidance", 1, {"relevance_score": 1.4})
    assert belief.since == "2026-05-03T08:00:00.000000Z"


def test_a_failed_reply_is_no_empty_import(load):
    with pytest.raises(Refused, match="no list of memories"):
        load('{"success": false, "memories": []}')


def test_polign(load, facts, warnings):
    change = {"name": "visited", "cardinality": "multi", "value_type": "string", "aliases": ["went_to"]}
    text = polign(
        (3, {"predicate": "phone", "retraction": "true"}),
        (2, {"predicate": "phone", "value": "555", "value_key": "s:555", "retraction": "false"}),
        (1, {"predicate": "went_to", "value": "7", "value_key": "s:7"}),
        (2, {"predicate": "visited", "value": "Oslo", "value_key": "s:oslo"}),
        (2, {"predicate": "age", "value": "7", "value_key": "n:7", "confidence": "0.5"}),
        (4, {"subject": "recall:registry", "predicate": "registry_change", "value": json.dumps(change)}),
    )
    load(text.replace("total: 6", "total: 60"))
    assert facts() == [("user", "age", 7), ("user", "visited", "7"), ("user", "visited", "Oslo")]
    assert "6 of the collection's 60 rows" in warnings[0]


def test_lemmalog(memory, load):
    rows = ["size--> 120", "size--> big", "knows [0.8]--> Bo", "knows--> Cy", "works_at--> A", "works_at--> B"]
    load("\n".join(f"Ana-Li --{row}" for row in rows))
    assert [(b.predicate, b.value, b.confidence) for b in memory.recall(subject="ana-li")] == [
        ("knows", "Bo", 0.8), ("knows", "Cy", 0.9), ("size", 120, 0.9), ("size", "big", 0.9), ("works_at", "B", 0.9),
    ]  # fmt: skip
    with pytest.raises(Refused, match=r"line 1: confidence.*line 2: .*no statement"):
        load("a --b[high]--> c\nprose", format="lemmalog")


def test_listed_beliefs_come_back_but_ended_ones_do_not(memory, other):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "lives_in", "Lima")
    listed = lines(*(belief.as_dict() for belief in memory.list(ended=True)))
    assert other.import_(io.BytesIO(listed.encode()), skip_bad=True) == ("jsonl", 1, 0, 1)
    assert [(b.value, b.since) for b in other.list()] == [(b.value, b.since) for b in memory.list()]


@pytest.mark.parametrize("row", ["ana,note,{},", "ana,daily_step_goal,{},", "ana,p,x,{}", "ana,{}!,x,"])
def test_a_secret_is_refused_and_not_echoed(load, row):
    secret = "ghp_" + "a1" * 18
    with pytest.raises(Refused) as refusal:
        load("subject,predicate,value,at\n" + row.format(secret))
    assert refusal.value.code == "secret" and secret[:12] not in str(refusal.value)


def test_what_cannot_be_told_asks_for_the_format(load):
    with pytest.raises(Refused, match="--from"):
        load("just some words")


def test_an_empty_file_is_pointed_out(load, warnings):
    assert load("").stored == 0 and warnings == ["stdin holds nothing to import"]


SAMPLES = {
    "imports/agnt.json": ("billing database", "Postgres"),
    "imports/basic-memory.md": ("green tea", "Likes green tea"),
    "imports/facts.csv": ("Porto", "Porto"),
    "imports/lemmalog.txt": ("manager", "Bo"),
    "imports/mcp-memory.jsonl": ("Portuguese", "Speaks Portuguese"),
    "imports/mem0.json": ("peanuts", "allergic"),
    "imports/polign-list.txt": ("door code", "4711"),
    "okf/acme_retail": ("multi-currency orders", "daily reference rate"),
    "okf/ga4": ("purchasers", "in_app_purchase"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_are_found_by_recall(memory, outside_data, name):
    query, wanted = SAMPLES[name]
    memory.import_(outside_data / name)
    assert any(wanted in str(belief.value) for belief in memory.recall(query, mode="keyword"))
    assert memory.import_(outside_data / name).stored == 0
