"""What some months with an agent leave in a store, one call at a time: notes, and also what becomes of them."""

import random
from contextlib import suppress

from bench.bearing import memories, unrelated
from bench.people import name_of
from pail import Memory, Refused
from pail.format.turns import ASSISTANT, USER, turn_record

CALLS = 600
# How often each kind of call is made, out of 100.
SHARES = {
    "note": 25, "fact": 10, "progress": 10, "correction": 15, "forgetting": 4, "evidence": 6, "conclusion": 4,
    "proposal": 4, "turns": 20, "undo": 2,
}  # fmt: skip


def notes() -> list[str]:
    return [row["value"] for row in memories() if row["predicate"] == "note"]


def live_in(memory: Memory, calls: int = CALLS) -> None:
    dice, prompts, texts = random.Random(0), unrelated(), notes()
    held: list[str] = []  # The ids of notes.

    def make(kind: str, number: int) -> None:
        who, source = name_of(dice.randrange(40)), dice.choice(["user_stated", "agent_inferred"])
        text = f"In part {number}: {dice.choice(texts)}"
        if kind == "note" or not held:
            held.append(memory.remember(text=text, source=source).id)
        elif kind == "fact":
            memory.remember(who, "lives_in", f"City {number}", source=source)
        elif kind == "progress":
            memory.remember("task", dice.choice(["progress", "next_step"]), f"Step {number}")
        elif kind == "correction":
            held.append(memory.remember(text=text, replaces=[held.pop(dice.randrange(len(held)))]).id)
        elif kind == "forgetting":
            memory.forget(id=held.pop(dice.randrange(len(held))))
        elif kind == "evidence":
            memory.remember(who, "works_at", f"Firm {number}", evidence=f"{who} works at Firm {number}")
        elif kind == "conclusion":
            memory.remember(who, "likes", f"Thing {number}", because=[dice.choice(held)])
        elif kind == "proposal":
            proposal = memory.remember(text=text, replaces=[dice.choice(held)], pending=True)
            if dice.random() < 0.7:
                memory.pending_reject(proposal.id)
        elif kind == "turns":
            said = {USER: dice.choice(prompts), ASSISTANT: text}
            memory.remember_batch(filter(None, (turn_record(f"chat {number // 40}", *turn) for turn in said.items())))
        else:
            memory.undo(str(memory.remember(text=text).write))

    for number, kind in enumerate(dice.choices(list(SHARES), list(SHARES.values()), k=calls)):
        with suppress(Refused):  # What it names may have ended with its reason.
            make(kind, number)
