"""What the wording of a statement shows: what it is about, and whether it tells of a change or of an addition.

The word lists are English. In other languages, statements are compared by their shared words and their vectors.
"""

import re
from collections.abc import Callable
from functools import cached_property

from pail.format.patterns import on_demand
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record, agent_of
from pail.format.times import local_day
from pail.format.values import text_key, value_text
from pail.store.indexes import words
from pail.store.search.attributes import mentions
from pail.store.system import clock

# A longer note is compared by its start. It is a document, which no one later statement makes outdated.
MAX_CHARS = 2000
MAX_SENTENCES = 12
MAX_TOPIC_WORDS = 9
LONG_NOTE_WORDS = 18


def _any_of(phrases: str) -> Callable[[], re.Pattern[str]]:
    return on_demand(rf"\b(?:{'|'.join(line.strip() for line in phrases.strip().splitlines())})\b")


_CHANGE = _any_of("""
    now|nowadays|these days|any ?more|no longer|no more|instead|used to|henceforth|going forward|as of|correction
    switch(?:ed|ing)|mov(?:ed|ing)|chang(?:ed|ing)|replac(?:ed|es|ing)|migrat(?:ed|ing)|swapped|relocated|renamed
    upgraded|downgraded|updated|revised|rewr(?:ote|itten)|ported|converted|transferred|shifted|superse\\w+|reverted
    stopped|quit|g[ai]ven? up|dropped|ditched|abandoned|cancell?ed|retired|resigned|sold|removed|deprecated|scrapped
    (?<!my )(?<!the )left|gone|ended|broke up|split up|divorced|shut down|closed down|decommissioned|got rid
    t(?:ook|aken|akes|aking) over|handed|promoted|stepped down|became|reassigned|turn(?:s|ed) out
    raised|lowered|increased|decreased|reduced|bumped|doubled|halved|extended|shortened|(?:up|down|back) to
    postponed|rescheduled|delayed|slipped|pushed|brought forward|(?:is|am|are|m) back
""")
# These tell of something new, which as often stands beside the old as in its place.
_NEWS = _any_of("""
    new|started|starts|began|joined|since|again|finally|just|recently|lately|currently|actually|already|so far
    finished|completed|done|fixed|resolved|signed|bought|got|today|yesterday|latest|not|never|without|\\w+n['’]t
""")
_ADDITION = _any_of("""
    also|too(?=\\W*$|,)|as well|in addition|additionally|another|besides|alongside|on top of|a second|one more
    either(?=\\W*$)
""")
# What is true of many things at once: tastes, skills, belongings, duties and things that happened.
_ONE_OF_MANY = _any_of("""
    likes?|loves?|enjoys?|hates?|dislikes?|adores?|fan of|interested|into|allergic|afraid|scared|can['’]?(?:no)?t
    speaks?|knows?|plays?|collects?|owns? an?|ha(?:ve|s) an?|needs? to|wants? to|should|must|never|don['’]t
    do not|avoids?|supports|(?:friends?|works?) with|depends? on
    includes?|contains?|member of|been to|can \\w+|looking (?:for|to)|finished|completed
""")
_EVENT = _any_of("went|met|saw|bought|learnt|found|wrote|made|had|ate|sent|grew|spoke|told|said|won|built|paid")
# Only one person or thing at a time does these, so that another in the same place is a change.
_ROLE = _any_of("""
    leads|heads|manages|owns|runs|maintains|approves|handles|chairs|on[- ]call|in charge|responsible for
    is (?:now )?(?:the|our|my)|t(?:ook|aken|akes) over
""")
_OTHER_PERSON = _any_of("""
    sister|brother|mother|father|mum|mom|dad|parents?|son|daughter|wife|husband|partner|friend|cousin|aunt|uncle|niece
    nephew|grand(?:ma|pa|mother|father|parents)|colleague|coworker|neighbou?r|boss|kids|children
""")
_PAST = _any_of("""
    used? to(?<!use to)|did \\w+ use to|before|previous(?:ly)?|former(?:ly)?|earlier|earliest|original(?:ly)?
    initial(?:ly)?|at first|old|prior|ago|back (?:then|in|when)|in the past(?! \\w+ (?:days|weeks|months))|history
    (?:did|was|were)\\b.*\\b(?:first|when|until|last (?:year|month|week|spring|summer|autumn|fall|winter))
    when (?:did|was|were)|order of|in what order|when (?:i|we) \\w+ed|the (?:day|time) (?:i|we)
    (?:days|weeks|months|years) (?:ha\\w+ )?passed|did it take
    (?:happened|came) first|in total did
    did\\b.*\\b(?:on|at|during) (?:my|our|the) (?:\\w+ ){0,2}(?:trip|night|day|visit|event)
""")
_PRESENT = _any_of("now|current(?:ly)?|still|these days|latest|most recent(?:ly)?|so far")
_KINDS_OF_VALUE = {
    "money": on_demand(r"[$£€¥₹]\s?\d[\d,.]*|\d[\d,.]*\s?(?:dollars|euros|pounds|usd|eur|gbp)\b"),
    "time": on_demand(r"\b\d{1,2}:\d\d|\b\d{1,2}\s?[ap]m\b"),
    "day": on_demand(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"),
    "month": on_demand(r"\b(?:january|february|march|april|june|july|august|september|october|november|december)\b"),
    "address": on_demand(r"\b[\w-]+(?:[.@/][a-z][\w-]+)+"),
    "number": on_demand(
        r"(?<![\w-])v?\d+(?:[.,:]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|once|twice)\b"
    ),
}
_SENTENCE_END = on_demand(r"(?<!\b[DM]r\.)(?<!\bM[sr]s\.)(?<!\b[MS][st]\.)(?<=[.!?])\s+|\n+|(?<=[。！？])")
_OPENING = on_demand(
    r"(?i)^\W*(?:(?:actually|by the way|anyway|also|oh|and|but|so|well|yes|yeah|update|correction|note|fyi|now)\b\W+)*"
)
_PRONOUNS = frozenset({"i", "we", "you", "he", "she", "they", "it", "there", "everyone", "everything"})
_AUXILIARIES = frozenset(
    "is are was were am has have had will would can could must should may does do did doesn don isn aren now".split()  # noqa: SIM905
)
_VERBS = """
use run live work go get take make keep need want like love prefer cost lead own drive eat drink play speak listen
start end expire launch meet happen come stay sit hold handle manage report teach study depend require allow serve
store deploy send write read pay call belong point return last open close ship talk weigh earn attend see give put
"""
_PAST_FORMS = frozenset(
    {"bought", "sold", "ran", "got", "took", "went", "gave", "left", "met", "wrote", "been", "made"}
)
_SAME_RELATIVE = {"mum": "mother", "mom": "mother", "dad": "father", "kids": "children", "parent": "parents"}
_CAPITALS = on_demand(r"^(?:[A-Z][\w'’-]*\s+)*")
_VERB_STEMS = frozenset(words.stems(_VERBS))
_EMPTY_WORDS = words.STOP_WORDS | {DEFAULT_SUBJECT, "really", "actually", "way", "every", "got", "get"}


def asks_about_the_past(question: str) -> bool:
    lowered = question.lower()
    if _PRESENT().search(lowered):
        return False
    return bool(_PAST().search(lowered) or (is_in_past_tense(question) and _names_a_date(question)))


def _names_a_date(question: str) -> bool:
    from pail.format.periods import periods_in

    return any(not period.is_relative for period in periods_in(question, local_day(clock.now())))


def is_in_past_tense(question: str) -> bool:
    """Such a question may be about one occasion, or about how things turned out."""
    return bool(re.search(r"\b(?:did|was|were|had)\b", question.lower())) and not _PRESENT().search(question.lower())


class Sentence:
    """`topic` is given for a fact, whose parts are known."""

    def __init__(self, text: str, topic: str | None = None) -> None:
        self.text = _OPENING().sub("", text) or text
        self._lowered, self._topic = text.lower(), topic
        self._pairs = words.word_pairs(self.text)
        self.stems = [stem for _, stem in self._pairs]
        self.content = frozenset(stem for plain, stem in self._pairs if plain not in _EMPTY_WORDS)

    @cached_property
    def _capitals(self) -> int:
        """How many words at its start have a capital."""
        return len(words.stems(_CAPITALS().findall(self.text + " ")[0]))

    @cached_property
    def _found_verb(self) -> int | None:
        """The position of its first verb, as far as word lists and endings show it."""
        if self._topic is not None:
            return len(words.stems(self._topic))
        plain = [word for word, _ in self._pairs[: MAX_TOPIC_WORDS + 2]]
        if plain[:1] and plain[0] in _PRONOUNS:
            return 1
        could_be = [
            word in _PAST_FORMS or stem in _VERB_STEMS or (word.endswith("ed") and len(word) > 4 and word[-3] != "e")
            for word, stem in zip(plain, self.stems, strict=False)
        ]
        # "Moved the tests" starts with its verb, but "Failed jobs are retried" and "Jared lives here" do not.
        starts_with_verb = any(could_be[:1])
        for position in range(1, min(len(plain), MAX_TOPIC_WORDS + 1)):
            if plain[position] in _PRONOUNS:
                return 0
            if plain[position] in _AUXILIARIES:
                return 0 if starts_with_verb and not self.content.issuperset(self.stems[1:position]) else position
            follows_noun = position >= self._capitals and plain[position - 1] not in words.STOP_WORDS
            if could_be[position] and follows_noun and _AUXILIARIES.isdisjoint(plain[position + 1 : position + 2]):
                return 0 if starts_with_verb and position > self._capitals else position
        return 0 if starts_with_verb else None

    @property
    def _verb_position(self) -> int:
        return self._capitals if self._found_verb is None else self._found_verb

    @cached_property
    def topic(self) -> frozenset[str]:
        """What it is about: the words before its verb. Empty if that is the speaker, or nobody."""
        return self.content.intersection(self.stems[: self._verb_position])

    @cached_property
    def rest(self) -> list[str]:
        """The stems from its verb on."""
        return [stem for stem in self.stems[self._verb_position :] if stem != "now"]

    @cached_property
    def verb(self) -> str | None:
        """The first word of the rest that says anything."""
        return next((stem for stem in self.rest if stem in self.content), None)

    @cached_property
    def is_about_speaker(self) -> bool:
        """Whether it starts with "I" or "the user"."""
        return not self.topic and bool({"i", DEFAULT_SUBJECT}.intersection(self.stems[:2]))

    @cached_property
    def mentions_speaker(self) -> bool:
        return bool(re.search(r"\b(?:i|me|my|we|us|our|user)\b", self._lowered))

    @cached_property
    def relatives(self) -> set[str]:
        """The words of its topic such as "sister", which make it about somebody else."""
        found = (_SAME_RELATIVE.get(word, word) for word, _ in self._pairs[: self._verb_position])
        return {word for word in found if _OTHER_PERSON().fullmatch(word)}

    @cached_property
    def leading_name(self) -> frozenset[str]:
        """The name that it may start with. Any first word has a capital, so this is often no name."""
        if "s" in self.stems[: self._capitals]:
            return self.content.intersection(self.stems[: self.stems.index("s")])
        is_whole_topic = self._found_verb is not None and self._capitals >= self._found_verb
        is_name = self._topic is not None or is_whole_topic or self._capitals > 1
        return self.topic if is_name and self.content.issuperset(self.stems[:1]) else frozenset()

    @cached_property
    def attributes(self) -> dict[int, set[str]]:
        # What one joins is an employer if it has a name, and otherwise a club or a call.
        has_joined = re.search(r"\b[Jj]oined [A-Z]", self.text)
        return mentions([*self.stems, *(words.stems("employer") if has_joined else ())])

    @cached_property
    def names(self) -> frozenset[str]:
        """The words that are written with a capital, though they do not start the sentence."""
        return self.content.intersection(words.stems(" ".join(re.findall(r"(?<=\s)[A-Z]\w+", self.text))))

    @cached_property
    def values(self) -> dict[str, set[str]]:
        """Its numbers, days and the like, by their kind."""
        return {kind: set(found) for kind, form in _KINDS_OF_VALUE.items() if (found := form().findall(self._lowered))}

    @cached_property
    def tells_of_change(self) -> bool:
        return bool(_CHANGE().search(self._lowered))

    @cached_property
    def tells_news(self) -> bool:
        return bool(_NEWS().search(self._lowered))

    @cached_property
    def adds(self) -> bool:
        return bool(_ADDITION().search(self._lowered))

    @cached_property
    def is_one_of_many(self) -> bool:
        return bool(_ONE_OF_MANY().search(self._lowered))

    @cached_property
    def is_event(self) -> bool:
        """Whether it tells what happened, which stays true, and not how things are."""
        verb = "".join(plain for plain, _ in self._pairs[self._verb_position :][:1])
        is_past = verb.endswith("ed") and verb[-3:] != "eed" and self._topic is None and not self.tells_of_change
        return is_past or bool(_EVENT().fullmatch(verb))

    @cached_property
    def is_denial(self) -> bool:
        return bool(re.search(r"\b(?:not|no|never|cannot|dislikes?|hates?)\b|n['’]t\b", self._lowered))

    @cached_property
    def is_owned(self) -> bool:
        """Whether its topic is something of somebody's, as in "my phone" and "Ana's dentist"."""
        return bool({"my", "our", "s"}.intersection(self.stems[: self._verb_position]))

    @cached_property
    def is_role(self) -> bool:
        return bool(_ROLE().search(self._lowered))


class Wording:
    """An assertion as sentences. A fact is the one sentence `subject predicate value`."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.agent, self.subject, self.predicate = agent_of(record), text_key(record["subject"]), record["predicate"]
        self.is_note = self.predicate == NOTE
        self.value = value_text(record["value"])[:MAX_CHARS]
        self.text = self.value
        if not self.is_note:
            self.text = f"{record['subject']} {self.predicate.replace('_', ' ')} {self.value}"

    @cached_property
    def content(self) -> frozenset[str]:
        """The stems of its words, less the stop words."""
        return frozenset(stem for plain, stem in words.word_pairs(self.text) if plain not in _EMPTY_WORDS)

    @property
    def is_long(self) -> bool:
        """Whether it is likely to say several things."""
        return len(self.content) > LONG_NOTE_WORDS

    @cached_property
    def subject_stems(self) -> set[str]:
        return set(words.stems(self.subject))

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Those that state something, and so no question."""
        if not self.is_note:
            return [Sentence(self.text, self.record["subject"])]
        parts = (part for part in _SENTENCE_END().split(self.text) if part.strip() and not part.rstrip().endswith("?"))
        return [Sentence(part) for part in list(parts)[:MAX_SENTENCES]]
