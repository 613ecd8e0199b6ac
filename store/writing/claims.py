"""Claims: a fact that is stored only if its predicate has no value, or a given one."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.format.records import Entry, Record, agent_of
from pail.format.values import Value, check_value, text_key, value_key, value_text
from pail.store.files import turns
from pail.store.reading.store import Store
from pail.store.writing.commit import Committed, commit
from pail.store.writing.plan import Effect, Plan

# A try is lost only to a claim that got through.
MAX_TRIES = 200


class _TurnLost(Exception):
    pass


class Condition(NamedTuple):
    value: Value | None  # None if there must be none.

    def commit(
        self, store: Store, agent: str, build: Callable[[Plan], Effect], *, dry_run: bool = False
    ) -> Committed[Effect]:
        """As `commit`. No other claim on the subject comes between the check and the write."""
        lane, is_retry = 0, False

        def checked(plan: Plan) -> Effect:
            nonlocal lane, is_retry
            effect = build(plan)
            self._check(plan, effect)
            lane, is_retry = (
                turns.lane_of(agent_of(effect.record), text_key(effect.record["subject"])),
                not effect.is_new,
            )
            return effect

        def put(entries: Iterable[Entry]) -> None:
            if is_retry:
                store.backend.flush()
            elif not turns.take_turn(store, lane, lanes.get(lane, []), list(entries)):
                raise _TurnLost

        for _ in range(MAX_TRIES):
            # Before the store is read, which then shows every turn that is finished here.
            lanes = turns.list_lanes(store)
            try:
                return commit(store, agent, checked, dry_run=dry_run, put_instead=put)
            except _TurnLost:
                continue
        raise Unavailable("other claims keep coming first, and this one was not stored", "try again")

    def _check(self, plan: Plan, effect: Effect) -> None:
        subject, predicate, schema = effect.record["subject"], effect.record["predicate"], plan.view.schema
        if schema.holds_many(predicate):
            cause = f"a condition needs a predicate that holds one value, and {predicate} holds many"
            raise Refused(cause, "give a subject, such a predicate and a value", "bad_arguments")
        held = next(iter(plan.before.beliefs(agent_of(effect.record), subject, predicate)), None)
        wanted = None if self.value is None else check_value(schema.read(predicate, self.value))
        is_met = _is_same(held.value if held else None, wanted) if effect.is_new else effect.change == "confirmed"
        if not is_met:
            state = f"is {excerpt(value_text(held.value))}" if held else "has no value"
            until = f" until {held.valid_to[:19]}Z" if held and held.valid_to else ""
            cause = f"{predicate} of {excerpt(subject)} {state}{until}"
            raise Refused(cause, "nothing was stored", "condition_failed", holds=held and held.as_dict())
        if effect.change == "pending":
            cause = "this would wait for review, and so cannot be a claim"
            raise Refused(cause, Remedy("it needs the {source} of the value that it changes"), "would_wait")
        if effect.change not in ("stated", "replaced", "confirmed"):
            raise Refused("this would not hold now, and so cannot be a claim", "check its times", "bad_time")


def _is_same(held: Value | None, wanted: Value | None) -> bool:
    """A shell gives 1234 as a number, and a tool call may give it as text."""
    if held is None or wanted is None:
        return held is wanted
    return value_key(held) == value_key(wanted) or value_text(held) == value_text(wanted)


def condition_of(draft: Record, if_absent: bool, if_value: Value | None) -> Condition:
    if if_absent and if_value is not None:
        raise Refused("a claim has one condition", "ask either for no value or for a given one", "bad_arguments")
    if not {"observed_at", "op"}.isdisjoint(draft):
        hint = Remedy("leave out {at} and {starts}") if "observed_at" in draft else Remedy("leave out {pending}")
        raise Refused("a claim takes effect at once", hint, "bad_arguments")
    return Condition(if_value)
