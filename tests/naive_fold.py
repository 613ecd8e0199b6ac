"""The fold as its six rules read, slow and plain, with random records to try it on. Shares no code with Pail."""

import json
import random
import unicodedata
from datetime import UTC, datetime, timedelta

START = datetime(2020, 1, 1, tzinfo=UTC)
NOW = "2025-01-01T00:00:00.000000Z"
NEVER = "9999-12-31T23:59:59.999999Z"
DAYS_AHEAD = 100_000

SUBJECTS = ["ann", " ANN", "anna", "Zoë", "ZOE\u0308"]
VALUES = {
    "city": ["Oslo", "oslo ", "Lima", "Kyiv", "Pune", 7],
    "steps": [1, 1.0, 2.5, 3, 4, 5, "3"],
    "born": ["2001-01-01", "2002-02-02", "2003-03-03T10:00:00Z", "soon"],
    "mood": ["calm", "1", 1, True, "2002-02-02"],
    "tag": ["a", "A", "b", "c", "d"],
    "likes": ["tea", "jam", "rye"],
    "dislikes": ["TEA", "jam", "rye"],
    "lead": ["bo", "cy", "di"],
    "backup": ["bo", "cy", "di"],
    "note": ["hello", "Hello", "bye"],
}
DEFINITIONS = [
    {"predicate": "city", "type": "string"},
    {"predicate": "steps", "type": "number"},
    {"predicate": "born", "type": "date"},
    {"predicate": "tag", "type": "string", "cardinality": "many"},
    {"predicate": "likes", "type": "string", "cardinality": "many", "excludes": ["dislikes"]},
    {"predicate": "dislikes", "type": "string", "cardinality": "many"},
    {"predicate": "lead", "excludes": ["backup"]},
    {"predicate": "backup", "cardinality": "many"},
    {"predicate": "note", "type": "string", "cardinality": "many"},
]


def day(number):
    return (START + timedelta(days=number)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def random_records(seed, count):
    """Each seed has its own mix, so that some have long plain slots and others are all edge cases."""
    dice = random.Random(seed)
    oddities = ("guess", "retract", "expiry", "backdated", "twin", "ahead", "agent", "wide")
    odds = {name: dice.choice([0, 0, 0.04, 0.25]) for name in oddities}
    predicates = dice.sample(list(VALUES), dice.choice([1, 2, 3, 10]))
    predicates += [b for a, b in (("likes", "dislikes"), ("lead", "backup")) if a in predicates]
    subjects = SUBJECTS[: dice.choice([1, 2, 3, 5])]

    def happens(name):
        return dice.random() < odds[name]

    records = []
    for number in range(count):
        predicate, recorded = dice.choice(predicates), dice.randrange(count)
        observed = dice.randrange(count) if happens("backdated") else recorded
        if happens("ahead") and dice.random() < 0.2:
            observed += DAYS_AHEAD
            recorded += dice.choice([0, DAYS_AHEAD])  # It starts later, or a fast clock wrote it.
        record = {"id": f"r{number}", "subject": dice.choice(subjects), "predicate": predicate}
        record["value"] = dice.choice(VALUES[predicate])
        if happens("agent"):
            record["agent"] = "coder"
        if happens("retract"):
            record["op"] = "retract"
            if records and dice.random() < 0.4:
                target = dice.choice(records)
                record.update({field: target[field] for field in ("subject", "predicate") if field in target})
                record["target"] = target["id"]
                del record["value"]
            elif happens("wide"):
                del record["value"]
                if dice.random() < 0.5:
                    del record["predicate"]
        else:
            record["confidence"] = dice.choice([0.3, 0.6, 1])
            if predicate == "note" and dice.random() < 0.5:
                record["thread"] = "t"
            if happens("expiry"):
                record["valid_to"] = dice.choice([NEVER, *(day(observed + n) for n in (1, 3, 20, DAYS_AHEAD - 50))])
        if happens("guess"):
            record["source"] = dice.choice(["agent_inferred", "agent_inferred", "tool_result"])
        if records and happens("twin"):
            twin = dice.choice(records)
            if dice.random() < 0.7:
                record = {field: value for field, value in twin.items() if field != "valid_to"}
            record["id"] = twin["id"]
        record.update(recorded_at=day(recorded), observed_at=day(observed))
        # The rules leave the order of two records with one id and the same times open.
        if not any(order(other) == order(record) for other in records):
            records.append(record)
    defined = [{"id": f"d{n}", "op": "define", **one, "recorded_at": day(-1)} for n, one in enumerate(DEFINITIONS)]
    if dice.random() < 0.3:
        later = {"id": "d", "op": "define", "predicate": "city", "cardinality": "many", "recorded_at": day(count // 2)}
        defined.append(later)
    return defined + records


def order(record):
    return record.get("observed_at", record["recorded_at"]), record["recorded_at"], record["id"]


def key(value):
    if isinstance(value, str):
        return "string", unicodedata.normalize("NFC", value).casefold().strip()
    return ("boolean" if isinstance(value, bool) else "number"), value


def fits(definition, value):
    if definition.get("type") == "date":
        return isinstance(value, str) and value[:4].isdigit()
    return definition.get("type") in (None, key(value)[0])


def naive_fold(records, now=NOW, as_of=None, known_at=None):
    """Every belief, held or ended, as a dict, and the ids of the pending records."""
    records = sorted((r for r in records if r["recorded_at"] <= (known_at or NEVER)), key=order)
    schema = {record["predicate"]: record for record in records if record.get("op") == "define"}
    by_subject, seen = {}, set()
    for record in records:
        if record.get("op") != "define" and order(record)[0] <= (as_of or NEVER):
            owner = record.get("agent", "shared"), key(record["subject"])
            said = record.get("op"), record.get("predicate"), key(record.get("value")), record.get("target")
            if (record["id"], owner, said) not in seen:
                seen.add((record["id"], owner, said))
                by_subject.setdefault(owner, []).append(record)
    beliefs, pending = [], []
    for own in by_subject.values():
        mine, horizon = [], as_of or known_at or now
        for record in own:
            if "op" not in record and not fits(schema.get(record["predicate"], {}), record["value"]):
                continue
            is_cancelled = "op" not in record and any(cancels(other, record) for other in own)
            if is_cancelled or order(record)[0] > max(record["recorded_at"], horizon):
                if "op" not in record:
                    state(alone := [], record, schema)
                    beliefs.append({**alone[0], "status": "retracted" if is_cancelled else "scheduled"})
                continue
            expire(mine, min(order(record)[0], horizon))
            if not (retract(mine, record) if record.get("op") == "retract" else state(mine, record, schema)):
                pending.append(record["id"])
        expire(mine, horizon)
        beliefs += mine
    for belief in beliefs:
        belief["before"] = [old["value"] for old in belief["replaced"] if not old["forgotten"]]
    return beliefs, pending


def cancels(retraction, record):
    """Whether it came while the record waited for its day, and would have ended its belief."""
    came = order(retraction)[0]
    if retraction.get("op") != "retract" or not record["recorded_at"] < came < order(record)[0]:
        return False
    state(alone := [], record, {})
    return came <= retraction["recorded_at"] and retract(alone, retraction) and alone[0]["status"] == "retracted"


def expire(beliefs, time):
    for belief in beliefs:
        if belief["status"] == "active" and belief["valid_to"] <= time:
            belief["status"] = "expired"


def overrules(record, beliefs):
    return record.get("source") == "agent_inferred" and any(
        belief["source"] == "user_stated" and belief["status"] == "active" for belief in beliefs
    )


def retract(beliefs, record):
    named = [
        belief
        for belief in beliefs
        if record.get("predicate") in (None, belief["predicate"])
        and ("value" not in record or key(record["value"]) == key(belief["value"]))
        and ("target" not in record or record["target"] in belief["ids"])
    ]
    if overrules(record, named):
        return False
    for belief in named:
        belief["forgotten"] = True
        if belief["status"] == "active":
            belief["status"] = "retracted"
    return True


def state(beliefs, record, schema):
    predicate, value, source = record["predicate"], record["value"], record.get("source", "user_stated")
    definition = schema.get(predicate, {})
    threaded = predicate == "note" and "thread" in record
    same, ended = None, []
    for belief in (belief for belief in beliefs if belief["status"] == "active"):
        other, equal = belief["predicate"], key(belief["value"]) == key(value)
        if other != predicate:
            excluded = other in definition.get("excludes", ()) or predicate in schema.get(other, {}).get("excludes", ())
            ended += [belief] if equal and excluded else []
        elif equal and not threaded and not belief["threaded"]:
            same = belief
        elif definition.get("cardinality") != "many":
            ended.append(belief)
    if overrules(record, ended + ([same] if same and record.get("valid_to", NEVER) < same["valid_to"] else [])):
        return False
    if same is None:
        same = {field: record[field] for field in ("id", "subject", "predicate", "value")}
        same.update(agent=record.get("agent", "shared"), since=order(record)[0], source=source, status="active")
        same.update(confidence=0, valid_to=NEVER, ids=[], replaced=[], forgotten=False, threaded=threaded)
        beliefs.append(same)
    same["ids"].append(record["id"])
    same["confidence"] = max(same["confidence"], record.get("confidence", 1))
    same["valid_to"] = record.get("valid_to", same["valid_to"])
    if source == "user_stated":
        same["source"] = source
    for belief in ended:
        belief["status"] = "replaced"
        same["replaced"].append(belief)
    return True


def comparable(beliefs):
    """Pail's beliefs or the naive ones, in a form that is equal when they agree."""
    fields = ("agent", "subject", "predicate", "since", "id", "value", "status", "source")
    rows = []
    for belief in beliefs:
        belief = belief if isinstance(belief, dict) else belief.as_dict()
        details = [float(belief["confidence"]), belief.get("valid_to", NEVER), sorted(map(repr, belief["before"]))]
        rows.append(json.dumps([*(belief[field] for field in fields), *details]))
    return sorted(rows)
