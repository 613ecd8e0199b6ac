"""A store that the first release wrote: Pail's answers from it, and a reader made from pail-format(5) alone."""

import json
import shutil
import struct
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from zlib import crc32

import pytest
import zstandard

from pail import Memory

FROZEN = Path(__file__).parent / "frozen" / "store"

BELIEFS = [
    ("bo", "manager", "cy", "active", []),
    ("bo", "salary", 70000, "unsupported", []),
    ("bo", "works_at", "Acme", "replaced", []),
    ("bo", "works_at", "Initech", "active", ["Acme"]),
    ("user", "allergic_to", "kiwi", "retracted", []),
    ("user", "daily_step_goal", 9000, "active", []),
    ("user", "diet", "vegan", "replaced", []),
    ("user", "dislikes", "Tea", "active", ["tea"]),
    ("user", "likes", "tea", "replaced", []),
    ("user", "lives_in", "B", "replaced", []),
    ("user", "lives_in", "A", "active", ["B"]),
    ("user", "note", "来週は大阪で会議です", "active", []),
    ("user", "prefers_editor", "vim", "replaced", []),
    ("user", "prefers_editor", "emacs", "active", ["vim"]),
    ("Zoë", "born", "1990-05-17", "active", []),
    ("Zoë", "diet", "fasting", "expired", []),
    ("Zoë", "manager", "bo", "active", []),
]


@pytest.fixture(params=["as_written", "compacted_again"])
def frozen(request, tmp_path):
    path = shutil.copytree(FROZEN, tmp_path / "frozen")
    if request.param == "compacted_again":
        Memory(path).compact(full=True)
    return path


def test_the_frozen_store_gives_its_answers(frozen, warnings):
    memory = Memory(frozen, on_warning=warnings.append)
    assert [(b.subject, b.predicate, b.value, b.status, b.before) for b in memory.list(ended=True)] == BELIEFS
    assert [finding for finding in memory.lint() if finding.severity == "error"] == warnings == []

    def values(*query, **filters):
        return [belief.value for belief in memory.recall(*query, **filters)]

    assert values(subject="bo", as_of="2025-02-20") == ["cy", 70000, "Acme"]
    assert values(predicate="diet", known_at="2025-01-20") == ["vegan", "fasting"]
    assert (values(min=8000), values(max="2000-01-01")) == ([9000], ["1990-05-17"])
    assert values(predicate="skip_level") == ["cy"]
    assert values("大阪") == ["来週は大阪で会議です"]
    assert memory.recall(value=9000)[0].meta == {"from": "watch"}
    assert [(b.value, b.kind) for b in Memory(frozen, agent="coder").recall()] == [("Fly.io", "decision")]

    line = (FROZEN / "wal" / "1740787200.shell.jsonl").read_bytes().splitlines()[1]
    (home,) = memory.recall(predicate="lives_in")
    assert (home.id, home.since) == (blake2b(b"2:" + line, digest_size=10).hexdigest(), "2025-03-01T00:00:00.500001Z")


def test_its_erasures_still_hide_an_old_copy(frozen):
    old = {
        "id": "old",
        "subject": "USER",
        "predicate": "diet",
        "value": "A private matter",
        "recorded_at": "2025-01-20",
    }
    (frozen / "wal" / "backup.jsonl").write_text(json.dumps(old))
    assert [belief.value for belief in Memory(frozen).list(ended=True, subject="user", predicate="diet")] == ["vegan"]


# From here on, nothing of Pail's reads the files.


def key(text):
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", text).casefold()).strip()


def hashed(size_bytes, *parts):
    return blake2b("\0".join(parts).encode(), digest_size=size_bytes).hexdigest()


def seconds(time):
    moment = datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def is_about_a_subject(record):
    ops = ("assert", "retract", "propose", "accept", "reject", "erased")
    return record.get("op", "assert") in ops and "subject" in record


def sort_key(record):
    order = record.get("observed_at", record["recorded_at"]) + record["recorded_at"] + record["id"]
    if is_about_a_subject(record):
        return "\0".join([record.get("agent", "shared"), key(record["subject"]), record.get("predicate", ""), order])
    return ("\U0010ffff" if record["op"] == "erased" else "\0") + order


def terms_of(record, with_targets):
    is_random = len(record["id"]) == 20 and set(record["id"]) <= set("0123456789abcdef")
    yield "i" + (record["id"][:10] if is_random else record["id"]), 0
    if not is_about_a_subject(record):
        return
    agent, value = record.get("agent", "shared"), record.get("value")
    column = f"{agent}\0{record.get('predicate', '')}"
    if isinstance(value, str):
        yield ("d" + column, seconds(value)) if value[4:8:3] == "--" else (f"v{column}\0s{key(value)}", 0)
    else:
        yield ("x" + column, 0) if value is None else ("n" + column, value)
    if value is None and with_targets:
        yield "r" + record["target"] if "target" in record else "w" + column, 0
    if "valid_to" in record:
        yield "e" + agent, seconds(record["valid_to"])
    if "thread" in record:
        yield f"h{agent}\0{record['thread']}", seconds(record.get("observed_at", record["recorded_at"]))
    for cited in record.get("because", ()):
        yield from (("l" + agent, 0), ("c" + cited, 0))
    if record.get("source") == "agent_inferred":
        yield "g" + agent, 0
    if "source" not in record:
        yield "u" + column, 0
    yield from (
        ("t" + text, seconds(max(record["recorded_at"], record.get("observed_at", "")))) for text in (agent, column)
    )


def postings_of(block, number, with_targets):
    terms = sorted({term for record in block for term in terms_of(record, with_targets)})
    latest = dict(terms)
    return {(crc32(text.encode()), order, number) for text, order in terms if text[0] != "t" or order == latest[text]}


def write_postings_of(block, number):
    """No record of the frozen store names a write, so each belongs to a step."""
    steps, postings = Counter(), set()
    for record in block:
        if is_about_a_subject(record) or not (record["op"] == "erased" or record["id"].startswith("starter-")):
            time_us = round(seconds(record["recorded_at"]) * 10**6) // 256 * 256
            agent = record.get("agent", "shared") if is_about_a_subject(record) else ""
            postings.add(("S" + agent, time_us))
            steps["".join("0123456789abcdefghijklmnopqrstuv"[time_us >> 5 * n & 31] for n in range(10, -1, -1))] += 1
    postings.update((f"N{step}00000", count) for step, count in steps.items() if count > 1)
    return {(crc32(text.encode()), order, number) for text, order in postings}


def sort_postings_of(block, number):
    latest = {}
    for record in filter(is_about_a_subject, block):
        is_plain_note = record.get("predicate") == "note" and not {"op", "valid_to"} & record.keys()
        may_wait = record.get("op") == "propose" or (record.get("source") == "agent_inferred" and not is_plain_note)
        time = seconds(max(record["recorded_at"], record.get("observed_at", "")))
        kind = record.get("kind")
        for letter in (
            "b" * (kind != "turn")
            + "k" * (kind == "preference")
            + "d" * (kind in ("decision", "rule"))
            + "p" * may_wait
        ):
            text = letter + record.get("agent", "shared")
            latest[text] = max(time, latest.get(text, time))
    return {(crc32(text.encode()), order, number) for text, order in latest.items()}


def test_a_segment_is_what_the_specification_says(frozen):
    (path,) = (frozen / "segments").glob("*.jsonl.zst")
    data = path.read_bytes()
    assert path.name.endswith(f"-{len(data)}-{crc32(data):08x}.jsonl.zst")

    def frame(offset, size_bytes, checksum):
        assert crc32(data[offset : offset + size_bytes]) == checksum
        return zstandard.decompress(data[offset : offset + size_bytes])

    root_bytes, checksum, signature = struct.unpack("<II4s", data[-12:])
    root = json.loads(frame(len(data) - 12 - root_bytes, root_bytes, checksum))
    is_new = root["format"] == 2
    assert (signature, root["format"]) == (b"PAIL", json.loads((frozen / "pail.json").read_text())["format"])

    records, blocks, expected = [], 0, set()
    for *page_start, offset, size_bytes, checksum in root["directory"]:
        rows = json.loads(frame(offset, size_bytes, checksum))
        assert page_start == [*rows[0][:2], blocks]
        for first_key, first_number, *place in rows:
            block = [json.loads(line) for line in frame(*place).splitlines()]
            assert (first_key, first_number) == (sort_key(block[0]), len(records))
            expected |= postings_of(block, blocks, is_new)
            expected |= write_postings_of(block, blocks) if is_new else set()
            expected |= sort_postings_of(block, blocks) if is_new else set()
            records, blocks, end = records + block, blocks + 1, place[0] + place[1]
    assert struct.unpack_from("<II", data, end) == (0x184D2A50, len(data) - end - 8)
    assert (root["records"], root["blocks"]) == (len(records), blocks)
    assert records == sorted(records, key=sort_key)

    postings = []
    for term, order, *place in json.loads(frame(*root["postings"])):
        page = frame(*place)
        count = len(page) // 16
        columns = struct.unpack(f"<{count}I{count}d{count}I", page)
        assert (term, order) == (columns[0], columns[count])
        postings += zip(columns[:count], columns[count : 2 * count], columns[2 * count :], strict=True)
    assert postings == sorted(expected)
    summary = json.loads(frame(*root["summary"]))
    assert summary["coder"] == {"subjects": 1, "predicates": {"deployment_target": 1}, "top_subjects": {"app": 1}}

    erasures = [record for record in records if record.get("op") == "erase"]
    salt = erasures[0]["salt"]
    field = "id" if is_new else "recorded_at"
    assert root["erasures"] == hashed(8, *sorted(erase["match"] + erase[field] for erase in erasures))
    assert {(erase["scope"], erase["match"]) for erase in erasures} == {
        (hashed(16, salt, "shared", "user"), hashed(16, salt, "shared", "user", "diet", "sa private matter")),
        (hashed(16, salt, "shared", "gone"), hashed(16, salt, "shared", "gone")),
    }
    stub, nameless = (record for record in records if record.get("op") == "erased")
    assert (stub["was"], stub["mark"]) == ("assert", hashed(4, salt, "sa private matter"))
    assert nameless.keys() == {"id", "op", "recorded_at"}
