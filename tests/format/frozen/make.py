"""How store/ beside this file was made, by version 0.1.0: `python make.py FOLDER`.

Never make it again. Stores like it exist, and every later version must give the same answers from it.
"""

import json
import shutil
import sys
from pathlib import Path

from pail import Memory
from pail.format.segment import writer
from pail.store.system import clock


def on(date):
    clock.now = lambda: f"{date}T00:00:00.000000Z"


def shell_file(name, *records):
    (folder / "wal" / name).write_text("".join(json.dumps(record) + "\n" for record in records))


# Small, so that a few records make several blocks and pages.
writer.BLOCK_BYTES, writer.BLOCKS_PER_PAGE, writer.POSTINGS_PER_PAGE = 600, 4, 64
folder = Path(sys.argv[1])
on("2025-01-01")
memory = Memory.init(folder, embedder="none")
memory.schema_set("manager", type="ref")
memory.schema_set("salary", type="number")
memory.schema_set("born", type="date")
memory.remember("user", "prefers_editor", "vim", id="vim")
memory.remember("user", "daily_step_goal", 9000, confidence=0.8, meta={"from": "watch"})
memory.remember("user", "likes", "tea")
memory.remember("user", "diet", "vegan")
memory.remember("user", "allergic_to", "kiwi")
memory.remember("Zoë", "born", "1990-05-17")
memory.remember("Zoë", "diet", "fasting", until="2025-02-15")
memory.remember("Zoë", "manager", "bo")
memory.remember("bo", "manager", "cy")
memory.remember("bo", "works_at", "Acme", id="job")
memory.remember("bo", "salary", 70000, because=["job"])
memory.remember("gone", "name", "Somebody")
memory.remember(text="来週は大阪で会議です", thread="chat")
Memory(folder, agent="coder").remember("app", "deployment_target", "Fly.io", kind="decision")
rule = {"op": "rule", "name": "skip", "text": "skip_level(X, Z) :- manager(X, Y), manager(Y, Z)."}
shell_file("rule.jsonl", {**rule, "recorded_at": "2025-01-01"}, {"op": "later", "x": [1], "recorded_at": "2025-01-01"})

on("2025-02-01")
memory.remember("user", "dislikes", "Tea")
memory.remember("user", "diet", "a private matter")
memory.remember("user", "prefers_editor", "nano", source="agent_inferred")
memory.forget("user", "allergic_to", "kiwi")
memory.forget("user", "diet", "a private matter", purge=True)
memory.forget("gone", all=True, purge=True)
memory.compact(full=True, vectors=False)

on("2025-03-01")
memory.remember("user", "prefers_editor", "emacs")
memory.remember("bo", "works_at", "Initech")
cities = ({"subject": "user", "predicate": "lives_in", "value": city, "recorded_at": 1740787200.5} for city in "BA")
shell_file("1740787200.shell.jsonl", *cities)
shutil.rmtree(folder / "indexes", ignore_errors=True)
(folder / "segments" / ".epoch").unlink(missing_ok=True)
