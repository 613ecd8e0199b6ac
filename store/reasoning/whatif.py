"""What-if questions: a view as it would be after remembering some atoms and forgetting others. Nothing is stored."""

from collections.abc import Sequence

from pail.format.datalog.failures import matching
from pail.format.datalog.parser import parse_atom
from pail.format.datalog.syntax import ANONYMOUS, Atom, Constant, condition_text, variables
from pail.format.errors import Refused
from pail.format.records import Record, agent_of, check_fields, finish, observed
from pail.format.schema import related
from pail.format.times import later
from pail.store.reading.view import View
from pail.store.reasoning.answers import Reasoning

# Sorts after real ids, so that such a record comes last among those of its time.
_ID_PREFIX = "~supposed-"


def supposing(view: View, agents: Sequence[str], assume: Sequence[str], without: Sequence[str]) -> Reasoning:
    real = Reasoning(view, agents)
    if not assume and not without:
        return real
    assumed, removed = _atoms(real, assume, "assume"), _atoms(real, without, "without")
    # The evaluator adds and hides the atoms themselves. These records bring what follows in the fold: an assumed
    # value replaces the old one, and what cites an ended belief falls.
    supposed: list[Record] = []
    for atom in assumed:
        values = [term.value for term in atom.terms if isinstance(term, Constant)]
        is_stored = atom.relation not in real.program.rules or real.source.scan_records(atom.name)
        if len(values) == 2 and isinstance(values[0], str) and is_stored:
            if not view.schema.fits(atom.name, values[1]):
                raise view.schema[atom.name].misfit(values[1]).at("assume")
            supposed.append({"agent": agents[0], "subject": values[0], "predicate": atom.name, "value": values[1]})
    for atom in removed if view.snapshot.has_citations else ():
        for belief in (fact.belief for fact in matching(real.premises, atom) if fact.belief):
            place = {"agent": belief.agent, "subject": belief.subject, "predicate": belief.predicate}
            supposed.append({"op": "retract", **place, "value": belief.stated})
    records = [_dated(view, check_fields(fields), serial) for serial, fields in enumerate(supposed)]
    return Reasoning(view.plus(records), agents, assumed, removed)


def _atoms(real: Reasoning, texts: Sequence[str], option: str) -> list[Atom]:
    try:
        atoms = [real.adopt(parse_atom(text)) for text in ([texts] if isinstance(texts, str) else texts)]
    except Refused as error:
        raise error.at(option) from None
    for atom in atoms:
        # `manager(Ana, Bo)` is far more often two names without their quotes than a wish to hide every manager.
        if any(option == "assume" or not name.startswith(ANONYMOUS) for name in variables(atom.terms)):
            hint = "give constants, and quote a capitalised name" + ("; _ is anything" if option == "without" else "")
            raise Refused(f"{option}: {condition_text(atom)} has a variable", hint, "unsafe_variable")
        if real.is_undefined(atom.relation) and atom.relation not in real.program.needed_by(real.program.rules):
            real.view.warn(f"{option}: no rule or fact is about {atom.name}")
    return atoms


def _dated(view: View, record: Record, serial: int) -> Record:
    """At the last moment that the view sees."""
    unit = view.unit(agent_of(record), record["subject"], record["predicate"], [record["value"]])
    latest = max(map(observed, related(record, unit, view.schema)), default=view.now)
    recorded = view.known_at or later(max(view.now, view.snapshot.newest))
    times = {"recorded_at": recorded, "observed_at": view.as_of or view.known_at or max(view.now, latest)}
    return finish({**record, "id": f"{_ID_PREFIX}{serial:09d}", **times})
