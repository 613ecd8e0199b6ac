"""What an English sentence does with a value: says it, denies it or only supposes it; and of whom.

These are patterns, not a parser. They can only hold a model's statement back, and never make one.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pail.format.language.words import words
from pail.store.librarian.cues import FUNCTION_WORDS
from pail.store.librarian.literals import spans

SPEAKER = "I"
MAX_ITEM_WORDS = 3


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_JOINT = re.compile(
    r"\s*(?:[;,](?!\d)|:\s|\s[-–—]\s|—|\b(?:and|but|while|whereas|because|although|though|so)\b)\s*", re.I
)
_LEAD_OF_ITEM = frozenset(words("a an the to in on at for with of also too some my our or not just only now then"))
_EARLIER_CHOICES = re.compile(r"^(?:\S+ (?:\S+ )?n?or )+")
_CONTRAST = _any_of("but|just|only|now|then")
_DENIAL = _any_of(
    r"(?:not|\w+n['’]t|dont|doesnt|isnt|cannot)(?! only| forget)|never|no|none|nobody|neither|nor|without"
)
_ENDING = _any_of(
    r"no longer|any ?more|used to|former(?:ly)?|previous(?:ly)?|ex|(?<!n't )(?<!not )forget|remove[d]?|delete|wrong|"
    r"stop(?:ped)?|quit|left|dropped|ditched|gave up|given up|outgr[eo]wn?|instead of|rather than|"
    r"(?:moved|migrated|switched|changed|went)(?: \w+)? (?:off|from|away|out)|replaced"
)
# After these the new value follows, and the ending before them is the old value's.
_TOWARDS = re.compile(r".*\b(?:(?:from|off|left|quit|dropped|ditched) .+ (?:to|for)|replaced .*(?:with|by))\b", re.I)
_ENDED_AFTER = _any_of(r"(?:is|are|was|were|been) (?:wrong|gone|over|replaced|removed|retired)|any ?more|no longer")
_PAST = _any_of(r"was|were|had|lived|worked|liked|loved|hated|enjoyed|spoke|(?<!is )(?<!are )used")
_PERFECT = _any_of(r"have|has|\w+['’]ve|always|since")
_CONDITION = _any_of(r"if|unless|suppos\w+|imagine|pretend|wish|whether|hypothetically|what if")
_DOUBT = _any_of(r"maybe|perhaps|might|(?-i:may)|could|would|\w+['’]d|consider\w*|thinking (?:about|of)|tempted|almost")
_FUTURE = _any_of(
    r"will|\w+['’]ll|should|(?:going|plan\w*|want\w*|hop\w+|about|intend\w*|need\w*) to|moving|soon|some ?day|"
    r"next (?:week|month|year)|tomorrow"
)
_REQUEST = re.compile(r".*\b(?:remember|note|know|mention|mind)(?: that|:)?\s", re.IGNORECASE)
_CHANGE = _any_of(r"(?:switched|moved|migrated|changed|converted|went)\b.*\b(?:to|over)|replaced\b.*\bwith|now on|went")
_LATER = _any_of("now|then|later|currently|actually|correction|instead|today|these days|nowadays|i mean|sorry")

_FIRST_PERSON = _any_of("i|we|me|us|im")
_THIRD_PERSON = _any_of("he|she|they|his|her|their")
_ADJECTIVES = r"(?:(?:new|old|current|main|own|little|big|older|younger|best|whole) )*"
_OWNED = re.compile(
    rf"\b(my|our|the|your|an?|this|that) {_ADJECTIVES}([\w-]+)(['’]s)?((?: [\w-]+){{0,2}} (?:is|are)\b)?", re.I
)
_NAME = re.compile(r"(?<![\w#@./'’-])(?:[A-ZÀ-Þ][\w-]*(?:\.\w+)*(?: [A-ZÀ-Þ][\w-]*)*|[a-z][a-z0-9]*(?:[-_][a-z0-9]+)+)")
_FIRST_WORD = re.compile(r"(?:^|(?<=, )|(?<=; )|(?<=and )|(?<=but ))[a-z][\w-]*")
_VERB_FOLLOWS = re.compile(
    r"['’]s\b|,? (?:who|which)\b|(?: (?:also|now|still|just|really|never|\w+ly))* "
    r"(?:is|are|was|has|have|can|cannot|\w+n['’]t|went|left|quit|\w\w+s|\w\w+ed)\b",
)
# What people speak of in place of themselves: "our backend uses Go" is a fact of the speaker.
_STANDS_FOR_SPEAKER = _any_of(
    r"(?:app|application|service|server|site|website|project|product|system|repo|repository|codebase|code|stack|api|"
    r"backend|frontend|team|company|family|build|test|pipeline|user)s?|everything|production|prod|staging"
)


class Clause(NamedTuple):
    """The part of a sentence that speaks of one value."""

    sentence: str
    start: int
    end: int
    value_start: int
    value_end: int
    lead: str  # What stands before the value. For an item of a list, that includes the start of the list.
    contrasts: bool  # As "just to soy" does in "not allergic to gluten, just to soy".

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]

    @property
    def tail(self) -> str:
        return self.sentence[self.value_end : self.end]


def may_end_something(text: str) -> bool:
    return bool(_ENDING.search(text) or _DENIAL.search(text) or _ENDED_AFTER.search(text))


def is_denial(value: str) -> bool:
    """As "not vegan" is, and the name "No Doubt" is not."""
    return bool(_DENIAL.match(value)) and not value.istitle()


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text))


def refers_back(text: str) -> bool:
    return bool(_THIRD_PERSON.search(text))


def marks_later(clause: Clause) -> bool:
    """Whether its value is said to come after another."""
    before = _JOINT.split(clause.sentence[: clause.start].rstrip(",:; "))[-1]
    return bool(_LATER.search(clause.text) or _LATER.fullmatch(before) or _CHANGE.search(clause.lead))


def clause_around(sentence: str, start: int, end: int, cue: re.Pattern[str]) -> Clause:
    joints = list(_JOINT.finditer(sentence))
    before = [joint for joint in joints if joint.end() <= start]
    stop = next((joint.start() for joint in joints if joint.start() >= end), len(sentence))
    begin = before[-1].end() if before else 0
    own = sentence[begin:start]
    contrasts = bool(before and _CONTRAST.search(before[-1][0] + " " + own) and not _DENIAL.search(own))
    is_item = set(words(_EARLIER_CHOICES.sub("", own))) <= _LEAD_OF_ITEM and not _VERB_FOLLOWS.match(
        sentence, end, stop
    )
    while is_item and before:
        last = before.pop()
        begin = before[-1].end() if before else 0
        part = sentence[begin : last.start()]
        is_item = len(words(part)) <= MAX_ITEM_WORDS and not (cue.search(part) or _FIRST_PERSON.search(part))
    return Clause(sentence, begin, stop, start, end, sentence[begin:start], contrasts)


def speaks_of(clause: Clause, cue: re.Pattern[str]) -> bool:
    return bool(cue.search(clause.text))


def is_change(clause: Clause) -> bool:
    """As in "we switched to X", which does not say what kind of thing X is."""
    return bool(_CHANGE.search(clause.lead))


def is_leaving(clause: Clause) -> bool:
    return bool(_ENDING.search(clause.text) or _ENDED_AFTER.search(clause.tail))


def ends(clause: Clause, cue: re.Pattern[str]) -> bool:
    """Whether the value is denied, or said to be over. A denial that is part of the cue is none: "can't stand"."""
    lead = _TOWARDS.sub("", cue.sub(lambda found: found[0] if not _DENIAL.match(found[0]) else "", clause.lead))
    if clause.contrasts:
        return False
    is_over = _ENDED_AFTER.search(clause.tail) and not any(_DENIAL.match(one) for one in cue.findall(clause.lead))
    return bool(_DENIAL.search(lead) or _ENDING.search(lead) or is_over)


def is_past(clause: Clause) -> bool:
    lead = _TOWARDS.sub("", clause.lead)
    return bool(_PAST.search(lead)) and not (_PERFECT.search(clause.text) or clause.contrasts or is_change(clause))


def is_supposed(clause: Clause, *, is_intention: bool) -> bool:
    """Whether it stands in a question, a condition, a wish or a plan."""
    request = _REQUEST.match(clause.sentence, 0, clause.value_start)
    start = request.end() if request else 0
    lead = clause.sentence[max(start, clause.start) : clause.value_start]
    is_question = (
        clause.sentence.rstrip().endswith("?") and not request and not _JOINT.search(clause.sentence, clause.end)
    )
    if is_question or _CONDITION.search(clause.sentence, start, clause.value_start) or _CONDITION.search(clause.tail):
        return True
    return not is_intention and bool(_DOUBT.search(lead) or _FUTURE.search(f"{lead} {clause.tail}"))


def possible_subjects(text: str) -> list[str]:
    """Names and nouns that a verb follows."""
    found = [*_NAME.finditer(text), *_FIRST_WORD.finditer(text)]
    places = [one.span() for one in found] + [one.span(2) for one in _OWNED.finditer(text) if one[1].lower() != "a"]
    names = (_trimmed(text[start:end]) for start, end in sorted(places) if _VERB_FOLLOWS.match(text, end))
    return list(dict.fromkeys(filter(None, names)))


def _trimmed(name: str) -> str:
    """Without a word that has a capital only because it starts the sentence."""
    first, _, rest = name.partition(" ")
    return rest if first.lower() in FUNCTION_WORDS else name


def subjects_of(clause: Clause, cue: re.Pattern[str], earlier: str, known: Sequence[str]) -> list[str]:
    """Whom the clause may be about: the last one named before its value. `earlier` is the sentence before."""
    sentence = clause.sentence
    marks = _marks(sentence, cue, known)
    before = [mark for mark in marks if mark.end <= clause.value_start]
    after = [mark for mark in marks if clause.value_end <= mark.end <= clause.end and mark.names]
    after = [mark for mark in after if sentence[clause.value_start : clause.value_end] not in mark.names]
    if not before:
        return after[0].names if after else [SPEAKER]
    if before[-1].names:
        return before[-1].names
    # He, she or they: plain only if there is one whom it can mean.
    others = [mark for mark in [*_marks(earlier, cue, known), *before] if mark.names and SPEAKER not in mark.names]
    named = {mark.names[0]: mark.names for mark in others}
    return next(iter(named.values())) if len(named) == 1 else []


class _Mark(NamedTuple):
    end: int
    names: list[str]  # Of one subject. None for a pronoun that stands for another.


def _marks(text: str, cue: re.Pattern[str], known: Sequence[str]) -> list[_Mark]:
    """The words that say whom the text is about, in order."""
    marks = {found.end(): [SPEAKER] for found in _FIRST_PERSON.finditer(text)}
    marks |= {found.end(): [] for found in _THIRD_PERSON.finditer(text)}
    for name in [*possible_subjects(text), *known]:
        for _, end in spans(text, name):
            if (_VERB_FOLLOWS.match(text, end) or text.lower().startswith(name.lower())) and not cue.fullmatch(name):
                marks[end] = [*marks.get(end, []), name, *([SPEAKER] if _STANDS_FOR_SPEAKER.fullmatch(name) else [])]
    for found in _OWNED.finditer(text):
        is_own = found[1].lower() in ("my", "our")
        # "My editor is" is about the speaker, and "my sister is" is not.
        if not found[3] and cue.search(found[0] if found[4] else found[2]):
            marks.pop(found.end(2), None)
            marks |= {found.end(1): [SPEAKER]} if is_own else {}
        elif is_own and (found[3] or _VERB_FOLLOWS.match(text, found.end(2)) or found.start() == 0):
            stands_in = [SPEAKER] if _STANDS_FOR_SPEAKER.fullmatch(found[2]) else []
            marks[found.end(2)] = [found[2], f"{found[1]} {found[2]}", *stands_in]
    return [_Mark(end, marks[end]) for end in sorted(marks)]
