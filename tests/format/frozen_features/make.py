"""How the files beside this one were made, by commit 0ea2bc6 in format 1: `python make.py FOLDER`.

Never make them again. Stores like these exist, and every later version must give the same answers from them.

store/         has renames, undos, pins, kept sentences, scheduled facts, purges and synced imports
export.jsonl   is its export
late/          has WAL files that a replica of it wrote afterwards, still in format 1
answers.json   is what `questions.py` got from store/, and from store/ with late/ copied in
"""

import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from questions import NOTES, NOW, answers

from pail import Memory
from pail.format.segment import writer
from pail.store.system import clock


def on(date):
    ticks = itertools.count()
    clock.now = lambda: "{}T00:{:02d}:{:02d}.000000Z".format(date, *divmod(next(ticks), 60))


def asked(store):
    clock.now = lambda: NOW
    return answers(Memory(store, on_warning=print), Memory(store, agent="coder"))


# Small, so that a few records make several blocks and pages.
writer.BLOCK_BYTES, writer.BLOCKS_PER_PAGE, writer.POSTINGS_PER_PAGE = 900, 4, 64
folder = Path(sys.argv[1]).resolve()
os.environ["HOME"] = home = tempfile.mkdtemp()
notes = Path(home, "notes.md")

on("2026-12-02")
memory = Memory.init(folder / "store", embedder="none", on_warning=print)
coder = Memory(folder / "store", agent="coder")
memory.remember("robert", "city", "Oslo", at="2024-03-01", id="oslo")
memory.remember("bob", "lives_in", "Lima", at="2025-06-01", id="lima")
memory.remember("robert", "allergic_to", "kiwi", id="kiwi", pin=True)
memory.remember("robert", "likes", "jam")
memory.remember("robert", "diet", "a private matter")
memory.remember("ana", "works_at", "robert")
memory.remember("ana", "plan", "buy no kiwi", because=["kiwi"])
memory.remember(text="We deploy to Fly.io. Alerts go to #ops.", id="deploy", pin=True)
memory.remember("user", "lives_in", "Oslo", evidence="I live in Oslo. My son is allergic to peanuts.")
memory.remember("user", "prefers_editor", "vim", evidence="For all of my daily coding work I reach for vim first")
memory.remember("user", "timezone", "CET", evidence="My time zone is CET. I start work at seven.")
memory.remember(text="Standup is at nine.", id="standup")
memory.remember(text="Never push to main.", id="main", pin=True)
memory.remember("gone", "name", "Somebody")
coder.remember("app", "deployment_target", "Fly.io", kind="decision", pin=True)
notes.write_text(NOTES[0])
memory.import_(notes, sync=True)

on("2026-12-04")
memory.forget("robert", "likes", "jam")
memory.rename_predicate("city", "lives_in")
memory.rename_subject("robert", "bob")
memory.remember(text="We deploy to GKE now.", replaces=["deploy"])
memory.remember("user", "lives_in", "Bergen")
memory.remember("user", "prefers_editor", "emacs")
memory.undo(memory.remember("user", "prefers_editor", "nano").write)
confirmed = memory.remember("user", "prefers_editor", "emacs")
memory.remember("user", "uses_technology", "Lisp", because=[confirmed.id])
memory.undo(confirmed.write)
memory.undo(memory.undo(memory.remember("user", "diet", "vegan").write).write)
memory.undo(memory.schema_set("diet", cardinality="many").write)
memory.pin("main", remove=True)
memory.remember("user", "works_at", "Initech", starts="2027-06-01")
memory.remember(text="Standup is at ten.", starts="2027-05-01", replaces=["standup"])
memory.forget(id=memory.remember(text="Pushing to main is fine.", starts="2027-04-01", replaces=["main"]).id)
memory.remember("user", "lives_in", "Rome", source="agent_inferred")
memory.forget("bob", "diet", "a private matter", purge=True)
memory.forget("gone", all=True, purge=True)
notes.write_text(NOTES[1])
memory.import_(notes, sync=True)
on("2031-01-01")
memory.remember("user", "daily_step_goal", 5000)
on("2026-12-06")
memory.remember("user", "daily_step_goal", 9000)
memory.compact(full=True, vectors=False)

on("2026-12-08")
memory.remember("cy", "town", "Pune", id="pune", pin=True)
memory.rename_subject("cy", "cyrus")
memory.undo(memory.remember("cyrus", "town", "Kyiv").write)
memory.remember("user", "twon", "Bergen")
memory.remember("user", "employer", "Acme")
memory.remember("user", "likes", "tea", until="2026-12-09", evidence="I like tea this week. I walk to work.")
notes.write_text(NOTES[2])
memory.import_(notes, sync=True)
memory._store.backend.delete_unchanged = lambda files: None
before = set((folder / "store" / "segments").iterdir())
memory.maintain()
for made in set((folder / "store" / "segments").iterdir()) - before:  # So that these records stay in the WAL.
    made.unlink()
shutil.rmtree(folder / "store" / "indexes", ignore_errors=True)
(folder / "store" / "segments" / ".epoch").unlink(missing_ok=True)
memory.export(folder / "export.jsonl")

on("2026-12-10")
replica = shutil.copytree(folder / "store", Path(home, "replica"))
late = Memory(replica, on_warning=print)
late._store.is_plain = True  # It writes only WAL files.
late.remember("robert", "likes", "rye", pin=True)
late.undo(late.remember("user", "diet", "keto").write)
late.remember("user", "timezone", "PET")
late.rename_subject("ana", "anna")
(folder / "late").mkdir()
for file in (replica / "wal").iterdir():
    if not (folder / "store" / "wal" / file.name).exists():
        shutil.copy(file, folder / "late")

both = shutil.copytree(folder / "store", Path(home, "both"))
shutil.copytree(folder / "late", both / "wal", dirs_exist_ok=True)
given = {"store": asked(folder / "store"), "with late files": asked(both)}
lines = (f"{json.dumps(name)}: {{\n" + ",\n".join(f"{json.dumps(q)}: {json.dumps(a)}" for q, a in own.items()) + "\n}"
         for name, own in given.items())  # fmt: skip
(folder / "answers.json").write_text("{" + ",\n".join(lines) + "}\n")
