"""One tool for each operation, named as its command is."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from pail.cli.output.proofs import proof_lines
from pail.cli.output.wording import pinned_mark, source_mark, statement_text, store_mark
from pail.cli.tools import arguments
from pail.cli.tools.replies import (
    MAX_LISTED,
    Reply,
    belief_lines,
    call_text,
    ceased_text,
    change_text,
    forgotten_text,
    kept_text,
    statement_line,
    values_text,
    within,
)
from pail.cli.tools.tool import Setting, Tool
from pail.format.beliefs import Belief, Event
from pail.format.records import short_id
from pail.format.values import value_text
from pail.store.reading.prompt_lines import Line, line_head, line_tokens, tokens

if TYPE_CHECKING:  # Importing one result type imports all of the store, and the server's start would wait for that.
    from pail import Answer, Forgotten, Remembered

PROOF_DEPTH = 8
CANDIDATES_TOKENS = 350


def remembered_reply(setting: Setting, result: "Remembered", tool: str, given: Mapping[str, Any]) -> Reply:
    """`given` are the arguments with which `tool` would state the same again."""
    statement = statement_line(result.id, result.subject, result.predicate, result.value)
    said = change_text(result.change, statement + store_mark(result.as_dict()), result.ended)
    lines = [said.removesuffix(".") + pinned if (pinned := pinned_mark(result.as_dict())) else said]
    lines += [*ceased_text(result.ceased), *kept_text(result.kept)]
    if result.addable is not None:
        both = {"subject": result.subject, "predicate": result.predicate, "value": result.addable, "add": True}
        both |= {"personal": True} if result.as_dict().get("store") == "personal" else {}
        lines.append(f"If both are true, call {call_text(tool, both)}")
    return Reply("\n".join(lines + candidates_text(setting, result.candidates or [], tool, given)))


def candidates_text(setting: Setting, candidates: Sequence[Belief], tool: str, given: Mapping[str, Any]) -> list[str]:
    if not candidates:
        return []
    lines = belief_lines(candidates, setting.memory.agent, min(setting.room // 2, CANDIDATES_TOKENS))
    again = call_text(tool, {**given, "replaces": [example_id(candidates)]})
    if tokens(again) > setting.room // 4:
        again = f'{tool} with the same arguments and "replaces": ["ID"]'
    return ["These are on the same matter, and still hold:", *lines, f"If this replaces one, call {again}"]


def example_id(beliefs: Sequence[Belief]) -> str:
    """A small model copies the example, so it holds a real id only when there is no choice to get wrong."""
    return short_id(beliefs[0].id) if len(beliefs) == 1 and beliefs[0].id.isalnum() else "ID"


def found_reply(setting: Setting, beliefs: Iterable[Belief], settling_tool: str) -> Reply:
    call = call_text(settling_tool, {"id": "OLDER", "replaced_by": "LATER"})
    advice = f'If a later memory takes the older\'s place, call {call}; if both are true, use "holds_with".'
    is_open = isinstance(beliefs, list) and any(belief.later for belief in beliefs)
    remedy = "Ask more narrowly, or give a subject or a predicate."
    lines = belief_lines(beliefs, setting.memory.agent, setting.room - is_open * line_tokens(advice), remedy)
    return Reply("\n".join(lines + [advice] * is_open) or "No memory matches.")


def settle(setting: Setting, call: arguments.Settle) -> Reply:
    result = setting.memory.settle(**call.given())
    said = {
        "replaced": f"Replaced: {values_text(result.ended)}",
        "confirmed": "Noted that it still holds.",
        "both": "Noted that both hold.",
        "pending": "Not applied: that would change what the user said or pinned, so it waits for the user's review.",
        "scheduled": "Noted. The older one holds until the later one starts.",
        "unchanged": "That was settled already.",
    }[result.change]
    lines = [said, *ceased_text(result.ceased), *kept_text(result.kept)]
    if any(left.later for left in result.kept):
        lines.append("If that no longer holds either, repeat this call; if it does, use holds_with.")
    return Reply("\n".join(lines), result.change == "pending")


def forget_reply(result: "Forgotten") -> Reply:
    if result.pending:
        return Reply("Not applied: the user said or pinned that, so forgetting it waits for the user's review.", True)
    if not result.ended:
        holding = f" What holds is: {values_text(result.holding)}" if result.holding else " Look it up first."
        return Reply(f"Nothing was forgotten, as no such memory holds.{holding}", True)
    return Reply("\n".join(forgotten_text(result.ended) + ceased_text(result.ceased) + kept_text(result.kept)))


def remember(setting: Setting, call: arguments.Remember) -> Reply:
    given = call.given()
    result = setting.memory.remember(**given, check=True)
    if call.thread and result.change != "pending":
        given["id"] = result.id  # In a thread, a note that is said again is a second note.
    return remembered_reply(setting, result, "remember", given)


def recall(setting: Setting, call: arguments.Recall) -> Reply:
    given = call.given()
    if given.pop("query", "").strip():
        found = setting.memory.recall(call.query, past=True, trim=not call.limit, **given)
        return found_reply(setting, found, "settle")
    filters = {name: value for name, value in given.items() if name not in ("mode", "limit")}
    return found_reply(setting, islice(setting.memory.list(**filters), call.limit), "settle")


def _event_line(event: Event, room: int) -> Line:
    head = f"- {event.at[:16]}Z {event.change} {line_head(event.id, event.subject, event.predicate)}"
    tail = f" (ended {values_text(event.ended)})" if event.change in ("replaced", "erased") else ""
    tail += (
        f" ({'by' if event.change == 'replaced' else 'fell with'} {values_text([statement_text(event.cause)])})"
        if event.cause
        else ""
    )
    tail += source_mark(event.as_dict())
    return Line(head, "(erased)" if event.value is None else event.value, tail + store_mark(event.as_dict()), room)


def history(setting: Setting, call: arguments.History) -> Reply:
    events = setting.memory.history(**call.given())
    # If they do not all fit, it is the oldest that go.
    newest = (_event_line(event, setting.room) for event in reversed(events))
    lines = within(newest, setting.room, "For earlier values, recall with as_of.")
    footer = [lines.pop()] if lines and not lines[-1].startswith("- ") else []
    return Reply("\n".join(lines[::-1] + footer) or "No change matches.")


def forget(setting: Setting, call: arguments.Forget) -> Reply:
    return forget_reply(setting.memory.forget(**call.given()))


def pin(setting: Setting, call: arguments.PinMemory) -> Reply:
    result = setting.memory.pin(call.id, remove=bool(call.remove))
    belief, state = result.belief, "Not pinned" if call.remove else "Pinned"
    statement = statement_line(belief.id, belief.subject, belief.predicate, belief.value)
    if result.change == "pending":
        return Reply(change_text("pending", f"{'unpinning' if call.remove else 'pinning'} {statement}", ()), True)
    return Reply(f"{state}: {statement}{store_mark(result.as_dict())}")


def undo(setting: Setting, call: arguments.Undo) -> Reply:
    result = setting.memory.undo(last=True, own=True)
    lines = [f"Took back your last change{store_mark(result.as_dict())}."]
    for label, beliefs in (("No longer holds", result.ended), ("Holds", result.began)):
        lines += [f"{label}: {statement_line(b.id, b.subject, b.predicate, b.value)}" for b in beliefs[:MAX_LISTED]]
        lines += ["and more"] if len(beliefs) > MAX_LISTED else []
    return Reply("\n".join(lines))


def query(setting: Setting, call: arguments.Query) -> Reply:
    def line(answer: "Answer") -> Line:
        bindings = ", ".join(f"{name} = {value_text(value)}" for name, value in answer.bindings.items())
        tail = f" (confidence {answer.confidence:g})" if answer.confidence < 1 else ""
        return Line("-", bindings or "It holds.", tail + store_mark(answer.as_dict()), setting.room)

    lines = within(map(line, setting.memory.query(**call.given())), setting.room, "Bind a variable to narrow the goal.")
    return Reply("\n".join(lines) or "No answers. The why tool says which condition fails.")


def why(setting: Setting, call: arguments.Why) -> Reply:
    def line(text: str) -> Line:
        # Drawn branches cost a model tokens, and tell it no more than the indentation does.
        words = text.lstrip("│├└─ ")
        return Line(" " * (len(text) - len(words)) + "-", words, "", setting.room)

    proof = setting.memory.why(**call.given(), depth=PROOF_DEPTH)
    lines = map(line, filter(None, proof_lines(proof.as_dict())))
    return Reply("\n".join(within(lines, setting.room, "Ask why of one of the lines above.")))


TOOLS = (
    Tool(
        "remember",
        "Store a fact as subject, predicate and value, or a note as text. To correct a fact, store the new value: it "
        "replaces the old one unless the predicate holds many. To correct a note, give its id in replaces. "
        "Keep a task under its own name as subject, with the predicates goal, plan, progress and next_step.",
        arguments.Remember,
        remember,
        writes=True,
        shows_predicates=True,
    ),
    Tool(
        "recall",
        "Look up what holds now in long-term memory, by plain words, by filters or by both. Use it before you answer "
        "or assume anything about the user or their work.",
        arguments.Recall,
        recall,
        shows_brief=True,
    ),
    Tool(
        "history",
        "Show how memories changed, oldest first. Give a subject, a query or since.",
        arguments.History,
        history,
    ),
    Tool(
        "forget",
        "End a memory: by its id; by subject, predicate and value; or with all: true, a predicate or a whole subject. "
        "The value before it does not come back, and history keeps it.",
        arguments.Forget,
        forget,
        writes=True,
    ),
    Tool(
        "settle",
        "When a memory is shown with a later one, say which is true: the later replaces it, or both hold.",
        arguments.Settle,
        settle,
        writes=True,
    ),
    Tool(
        "pin",
        "Pin a memory by its id, so that it is shown at the start of every conversation; or unpin it.",
        arguments.PinMemory,
        pin,
        writes=True,
    ),
    Tool(
        "undo",
        "Take back your own last remember or forget, so that what held before holds again. Call it again for the one "
        "before that.",
        arguments.Undo,
        undo,
        writes=True,
    ),
    Tool(
        "query",
        "Answer a Datalog goal from the memories and the stored rules. Each predicate is a relation "
        "predicate(Subject, Value). Join conditions with commas, and put text other than a lower-case word in double "
        "quotes.",
        arguments.Query,
        query,
    ),
    Tool(
        "why",
        "Show the proof of a memory or a conclusion, down to its records, or else the condition that fails. Give an "
        "atom or an id.",
        arguments.Why,
        why,
    ),
)
