"""The three plain tools: ask, add and correct."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from pail.cli.output.wording import store_mark
from pail.cli.tools import arguments
from pail.cli.tools.replies import (
    MAX_LISTED,
    Reply,
    belief_lines,
    call_text,
    ceased_text,
    change_text,
    kept_text,
    statement_line,
    values_text,
)
from pail.cli.tools.tool import Setting, Tool
from pail.cli.tools.typed_tools import (
    candidates_text,
    example_id,
    forget_reply,
    found_reply,
    pin,
    remembered_reply,
    settle,
    undo,
)
from pail.format.beliefs import Belief
from pail.format.errors import PailError, Refused
from pail.format.records import DEFAULT_SUBJECT, NOTE, TASK_PREDICATES, short_id
from pail.format.values import predicate_name
from pail.store.reading.prompt_lines import tokens

_DETAILS = ("source", "at", "starts", "until", "personal")
_HOW_TO_UPDATE = (
    "Call memory_update again with typed arguments:\n"
    '- to correct a memory: {"id": "ID", "value": "NEW VALUE"}\n'
    '- to forget one: {"id": "ID", "forget": true}\n'
    '- to set a fact: {"subject": "user", "predicate": "lives_in", "value": "NEW VALUE"}'
)
_ADVICE_TOKENS = 200  # Room for what is said around the matching memories.


def memory_query(setting: Setting, call: arguments.MemoryQuery) -> Reply:
    memory, filters = setting.memory, call.given("subject", "predicate", "value", "since", "as_of")
    question = call.question if call.question and not call.question.isspace() else None
    if question is None and not filters:
        raise Refused("there is no question", 'call again with {"question": "..."}', "bad_arguments")
    found = memory.recall(question, limit=call.limit, past=True, trim=not call.limit, **filters) if question else []
    # Typed arguments that name what is wanted are a better guide than words that happened not to match.
    if not found and (question is None or "predicate" in filters or "value" in filters):
        return found_reply(setting, islice(memory.list(**filters), call.limit), "memory_update")
    return found_reply(setting, found, "memory_update")


def memory_add(setting: Setting, call: arguments.MemoryAdd) -> Reply:
    memory, details = (
        setting.memory,
        call.given(*_DETAILS, "kind", "because", "cite", "replaces", "add", "if_absent", "if_value"),
    )
    details |= {"pin": True} if call.pin else {}
    is_claim = call.if_absent or call.if_value is not None
    if call.predicate is None and call.value is None:
        if call.content is None:
            hint = 'call again with {"content": "..."}, or with subject, predicate and value'
            raise Refused("there is nothing to remember", hint, "bad_arguments")
        is_more_than_text = (
            call.kind or call.because or call.cite or call.replaces or call.starts or call.pin or is_claim
        )
        if setting.model is not None and not is_more_than_text:
            return _extracted(setting, call.content, call.given("subject", *_DETAILS), must_change=False)
        result = memory.remember(call.subject, text=call.content, check=True, **details)
    elif call.predicate is None or call.value is None:
        hint = "give subject, predicate and value together, or only content"
        raise Refused(f"the {'predicate' if call.predicate is None else 'value'} is missing", hint, "bad_arguments")
    else:
        subject = DEFAULT_SUBJECT if call.subject is None else call.subject
        evidence = call.content if call.content and not call.content.isspace() else None
        result = memory.remember(subject, call.predicate, call.value, evidence=evidence, check=True, **details)
    return remembered_reply(setting, result, "memory_add", call.given())


def memory_update(setting: Setting, call: arguments.MemoryUpdate) -> Reply:
    if call.undo:
        if call.given("id", "subject", "predicate", "value", "forget"):
            raise Refused("undo takes back the last change as a whole", "give only undo", "bad_arguments")
        return undo(setting, arguments.Undo())
    if verdict := call.given("replaced_by", "holds_with", *(["confirm"] if call.confirm else [])):
        if call.id is None or call.forget or call.given("value", "pin", "unpin"):
            hint = "give only id, and replaced_by, holds_with or confirm"
            raise Refused("settling needs an id, and changes nothing else", hint, "bad_arguments")
        return settle(setting, arguments.Settle(id=call.id, **verdict))
    if call.pin or call.unpin:
        if call.id is None or (call.pin and call.unpin) or call.forget or call.given("value", "at", "starts", "until"):
            hint = "give only id, and pin or unpin; a pin follows corrections"
            raise Refused("pinning needs an id, and changes nothing else", hint, "bad_arguments")
        return pin(setting, arguments.PinMemory(id=call.id, remove=call.unpin))
    if call.forget and call.subject and not call.given("id", "predicate", "value", "at", "starts", "until"):
        return _close_task(setting, call)
    if call.id is None and call.predicate is None:
        if call.instruction is None or not call.instruction.strip():
            return _nothing_changed(setting, call, "It is not clear which memory is meant.")
        if setting.model is None or call.value is not None or call.starts:
            return _nothing_changed(setting, call, "Plain words alone cannot change a memory here.")
        return _extracted(setting, call.instruction, call.given("subject", *_DETAILS), must_change=True)
    return _forget(setting, call) if call.forget else _correct(setting, call)


def _close_task(setting: Setting, call: arguments.MemoryUpdate) -> Reply:
    """A subject that is more than a task, as `user` or `api` is, keeps the rest."""
    memory, how = setting.memory, call.given("source", "personal")
    held = dict.fromkeys(
        belief.predicate for belief in memory.list(subject=call.subject) if belief.agent == memory.agent
    )
    if not (state := [name for name in held if name in TASK_PREDICATES]):
        return _nothing_changed(setting, call, "That subject has no open task, so say which memory to forget.")
    parts = [None] if len(state) == len(held) else state
    replies = [forget_reply(memory.forget(call.subject, name, all=True, **how)) for name in parts]
    return Reply("\n".join(reply.text for reply in replies), any(reply.is_error for reply in replies))


def _forget(setting: Setting, call: arguments.MemoryUpdate) -> Reply:
    memory = setting.memory
    if call.given("at", "starts", "until"):
        raise Refused("forgetting takes effect now", "leave out at, starts and until", "bad_arguments")
    if call.id is not None:
        if call.given("subject", "predicate", "value"):
            raise Refused("an id already says what to forget", "give only id and forget", "bad_selector")
        return forget_reply(memory.forget(id=call.id, **call.given("source", "personal")))
    many = (one.predicate for one in memory.schema() if one.cardinality == "many")
    if call.value is None and predicate_name(call.predicate) in many:
        return _nothing_changed(setting, call, "That predicate holds several values, so say which to forget.")
    subject = DEFAULT_SUBJECT if call.subject is None else call.subject
    how = call.given("source", "personal")
    return forget_reply(memory.forget(subject, call.predicate, call.value, all=call.value is None, **how))


def _correct(setting: Setting, call: arguments.MemoryUpdate) -> Reply:
    memory, fields = setting.memory, call.given("subject", "predicate", "value", *_DETAILS)
    if call.value is None and (call.id is None or call.until is None):
        if call.id is None or call.predicate is not None or not (call.instruction or "").strip():
            return _nothing_changed(setting, call, "Neither a new value nor forget was given.")
        fields |= {"predicate": NOTE, "value": call.instruction}
    try:
        result = memory.correct(call.id, check=True, **fields)
    except Refused as error:
        if error.code != "ambiguous_update":
            raise
        return _nothing_changed(setting, call, f"{error.message}. To add a value beside them, use memory_add.")
    if result.change == "confirmed" and not result.ended and call.until is None:
        same = statement_line(result.id, result.subject, result.predicate, result.value)
        return Reply(f"Nothing changed, as {same} already holds.", True)
    said = {"subject": result.subject, "predicate": result.predicate, "value": result.value, **call.given(*_DETAILS)}
    if result.change == "stated" and not result.ended:
        others = [belief for belief in _matching(setting, call, result.candidates or ()) if belief.id != result.id]
        own = [belief for belief in others if belief.agent == memory.agent]
        reply = remembered_reply(setting, result._replace(candidates=None), "memory_add", said)
        lines = [reply.text, "It is new and replaced nothing."]
        if own:
            lines.append('These still hold. If one is now wrong, call memory_update with its id and "forget": true.')
            lines += belief_lines(own, memory.agent, setting.room - _ADVICE_TOKENS)
        return Reply("\n".join(lines))
    reply = remembered_reply(setting, result, "memory_add", said)
    return reply._replace(is_error=result.change in ("pending", "backdated"))


def _matching(
    setting: Setting, call: arguments.MemoryUpdate, nominated: Sequence[Belief] | None = None
) -> list[Belief]:
    """What the caller may have meant. It is only advice, so a search that fails must not hide the outcome."""
    memory, filters = setting.memory, call.given("subject", "predicate")
    text = (call.instruction or "").strip()
    try:
        if nominated is None and text:
            trial = memory.remember(call.subject, text=text, check=True, dry_run=True, allow_secret=True)
            nominated = trial.candidates
        found = [*(nominated or ()), *(memory.recall(text, limit=MAX_LISTED) if text else ())]
        named = memory.recall(limit=MAX_LISTED, **filters) if filters else []
    except PailError as error:
        setting.warn(f"matching memories could not be looked up: {error}")
        return []
    ranked = [*named, *found] if call.predicate else [*found, *named]
    return list({(belief.id, belief.identity): belief for belief in ranked}.values())


def _nothing_changed(setting: Setting, call: arguments.MemoryUpdate, cause: str, but: str = "") -> Reply:
    agent, room = setting.memory.agent, setting.room - _ADVICE_TOKENS
    matching = [belief for belief in _matching(setting, call) if belief.id != but]
    own = [belief for belief in matching if belief.agent == agent]
    lines = [f"No memory was corrected. {cause}"]
    if matching and not own:
        lines.append("Only shared memories match, and they cannot be changed here. Store what is true with memory_add.")
        return Reply("\n".join(lines + belief_lines(matching, agent, room)), True)
    lines.append(_HOW_TO_UPDATE.replace('"ID"', f'"{example_id(own)}"'))
    if own and call.value is None and not call.forget and (call.instruction or "").strip():
        exact = call_text("memory_update", {"id": example_id(own), **call.given("instruction", *_DETAILS)})
        if tokens(exact) <= room // 4:
            lines.append(f"- to put your words in place of one: {exact}")
            room -= tokens(lines[-1])
    lines.append("Memories that match:" if own else "No memory matches. For a new one, use memory_add.")
    return Reply("\n".join(lines + belief_lines(own, agent, room)), True)


def _extracted(setting: Setting, text: str, details: dict[str, Any], *, must_change: bool) -> Reply:
    assert setting.model is not None
    options: dict[str, Any] = {**setting.model.choice, **details}
    result = setting.memory.extract(text, is_correction=must_change, **options)
    lines = [f"Kept the text as the note [{short_id(result.id)}]{store_mark(result.as_dict())}."]
    for fact in result.facts:
        if fact["change"] == "retracted":
            lines.append(f"Forgot {fact['subject']} {fact['predicate']}: {values_text(fact['ended'])}")
        elif fact["change"] != "unchanged":
            statement = statement_line(fact["id"], fact["subject"], fact["predicate"] or "", fact.get("value", ""))
            statement = f"ending {statement}" if fact["op"] == "retract" else statement
            lines.append(change_text(fact["change"], statement, fact["ended"]))
    lines += ceased_text(result.ceased) + kept_text(result.kept)
    lines += [f"Not stored: {each['message']}" for each in result.rejected]
    if must_change and not any(fact["ended"] for fact in result.facts):
        changes = {fact["change"] for fact in result.facts}
        if "stated" in changes and "pending" not in changes:
            return Reply("\n".join([*lines, "That is new and replaced nothing."]))
        call = arguments.MemoryUpdate(instruction=text)
        return _nothing_changed(setting, call, "\n".join(lines), but=result.id)
    lines += _candidates_of_note(setting, text, details, result.id)
    return Reply("\n".join(lines))


def _candidates_of_note(setting: Setting, text: str, details: dict[str, Any], note_id: str) -> list[str]:
    """What a note that is already stored may replace, apart from the facts that were taken from it."""
    try:
        trial = setting.memory.remember(text=text, check=True, dry_run=True, **details)
    except PailError as error:
        setting.warn(f"what this may replace could not be looked up: {error}")
        return []
    others = [belief for belief in trial.candidates or () if (belief.evidence or {}).get("id") != note_id]
    return candidates_text(setting, others, "memory_add", {"content": text, **details})


TOOLS = (
    Tool(
        "memory_query",
        "Search long-term memory by a question, filters or both. Replies have ids.",
        arguments.MemoryQuery,
        memory_query,
        shows_brief=True,
    ),
    Tool(
        "memory_add",
        "Remember for later conversations: content, a sentence that stands alone; or subject, predicate and value, "
        "which replaces the old value. Give source unless the user said it, and subject user for what is private. "
        "Keep a task under its own name as subject, with the predicates goal, plan, progress and next_step.",
        arguments.MemoryAdd,
        memory_add,
        writes=True,
        shows_predicates=True,
    ),
    Tool(
        "memory_update",
        "Correct a memory: name it by id, or by subject and predicate, and give value, instruction (its new text) or "
        "forget. To close a task, give only its subject and forget.",
        arguments.MemoryUpdate,
        memory_update,
        writes=True,
    ),
)
