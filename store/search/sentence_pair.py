"""What two sentences show by their wording alone: that the later cannot update the earlier, or that it plainly does."""

from difflib import SequenceMatcher
from functools import cached_property
from itertools import takewhile

from pail.store.indexes import words
from pail.store.search.wording import Sentence, Wording

MIN_SHORT_FORM_CHARS = 3
MIN_FRAME_SHARE = 0.45  # Two sentences with this share of their words in common, in order, have one frame.
MAX_VALUE_WORDS = 4
# "I use X" and "I use Y" do not say for what.
_VAGUE_VERBS = frozenset({"use", "go", "take", "keep", "make", "need", "run", "want", "see", "prefer", "think", "tri"})


def _lacking(stems: frozenset[str], others: frozenset[str]) -> set[str]:
    """Those of `stems` that `others` has in no form. A word counts as its short form does: doc for document."""

    def is_form_of(one: str, other: str) -> bool:
        short, long = sorted((one, other), key=len)
        is_short_form = len(short) >= MIN_SHORT_FORM_CHARS and len(long) > len(short) + 2 and long.startswith(short)
        return (is_short_form and long.isalpha()) or other in words.other_forms(one)

    return {stem for stem in stems - others if not any(is_form_of(stem, other) for other in others)}


class SentencePair:
    """`was` is a sentence of the `older` assertion, and `says` one of the `newer`."""

    def __init__(self, older: Wording, was: Sentence, newer: Wording, says: Sentence) -> None:
        self.older, self.was, self.newer, self.says = older, was, newer, says
        self.shared = was.content & says.content
        # The words of each one's topic that the other assertion lacks.
        self.lost = _lacking(was.topic, newer.content | newer.subject_stems)
        self.gained = _lacking(says.topic, older.content | older.subject_stems)

    @cached_property
    def has_other_value(self) -> bool:
        """Whether both have a value of one kind, such as a price, and these differ."""
        was, says = self.was.values, self.says.values
        return any(says[kind] - was[kind] and was[kind] != says[kind] for kind in was.keys() & says.keys())

    @cached_property
    def is_parallel(self) -> bool:
        """Whether both go on in the same way after their topics."""
        was, says = self.was.rest, self.says.rest
        return bool(was) and was[:1] == says[:1] and (was[:2] == says[:2] or bool(self.shared) or self.has_other_value)

    @cached_property
    def _is_handover(self) -> bool:
        """As in "Ana leads the team", and then "Raj leads the team"."""
        was, says = self.was, self.says
        duty = was.content - was.topic
        if not (duty and self.lost and self.gained and says.is_role):
            return False
        if was.leading_name != was.topic or was.is_owned:
            return False
        is_taken_over = says.tells_of_change and not self.is_parallel and len(duty - says.content) <= 1 < len(duty)
        return is_taken_over or duty == says.content - says.topic

    def _is_about_another(self) -> bool:
        was, says = self.was, self.says
        if self._is_handover:
            return False
        if self.lost and self.gained:
            are_named = was.leading_name & self.lost and says.leading_name & self.gained
            # "Ana lives in Oslo" and "Raj moved to Lima", but not "Jest runs the tests" and "Vitest replaced it".
            if self.is_parallel or (are_named and was.names and says.names and len(self.shared - was.topic) < 2):
                return True
        for one, other, strange in ((was, says, self.gained), (says, was, self.lost)):
            if other.relatives - one.relatives and strange and not other.names & other.topic & one.content:
                return True
            if one.is_about_speaker and other.leading_name & strange and not other.mentions_speaker:
                return True
        return False

    def _is_another_thing(self) -> bool:
        """As in "I keep my keys in the bowl", and then "I keep my passport in the desk": one frame, two changes."""
        was, says = self.was, self.says
        matcher = SequenceMatcher(None, was.stems, says.stems, autojunk=False)
        if matcher.ratio() < MIN_FRAME_SHARE or was.rest[:1] != says.rest[:1]:
            return False
        own, others = was.content - says.content, says.content - was.content
        changes = [
            own.intersection(was.stems[start:end])
            for step, start, end, other_start, other_end in matcher.get_opcodes()
            if step == "replace"
            and own.intersection(was.stems[start:end])
            and others.intersection(says.stems[other_start:other_end])
        ]
        values = set(words.stems(" ".join(value for values in was.values.values() for value in values)))
        is_attribute = was.topic or self.shared - _VAGUE_VERBS
        return len(changes) > 1 and not (is_attribute and changes[0] <= values | was.names)

    def _repeats(self) -> bool:
        """Whether the newer says again what the older said."""
        was, says = self.was, self.says
        if was.is_denial != says.is_denial or self.has_other_value:
            return False
        if not self.newer.is_note:
            return set(words.stems(self.newer.value)) <= set(words.stems(self.older.value))
        if says.tells_of_change > was.tells_of_change or says.is_event > was.is_event:
            return False
        said = was.content if self.older.is_note else set(words.stems(self.older.value))
        return says.content <= was.content or (said <= says.content and not says.tells_news)

    def _is_addition(self) -> bool:
        was, says = self.was, self.says
        if says.adds and not self.has_other_value:
            return True
        is_alike = was.is_denial == says.is_denial and was.verb == says.verb
        are_several = was.is_one_of_many and says.is_one_of_many and not self.has_other_value
        return is_alike and (are_several or (was.is_event and says.is_event and not says.tells_news))

    @property
    def is_another_of_a_kind(self) -> bool:
        """As in "Ana speaks French", and then "Ana speaks Greek"."""
        is_same_topic = self.was.topic == self.says.topic and self.is_parallel
        return is_same_topic and self._is_addition() and not (self.says.adds or self.was.is_event or self._repeats())

    @cached_property
    def is_ruled_out(self) -> bool:
        if self._repeats() or self._is_about_another():
            return True
        if not self.says.tells_of_change:
            return self._is_addition() or self._is_another_thing()
        # "Moved the tests to ci/" and "Moved the docs to web/" are two changes of two things.
        return self.was.tells_of_change and len(self.newer.sentences) == 1 and self._is_another_thing()

    @cached_property
    def is_restated(self) -> bool:
        """Whether the newer is the older with another value."""
        was, says = self.was, self.says
        if len(self.older.sentences) > 1 < len(self.newer.sentences) and not self.has_other_value:
            return False
        if self._is_handover:
            return True
        is_same_topic = was.topic == says.topic and was.is_about_speaker == says.is_about_speaker
        if was.tells_of_change and not (was.topic or self.has_other_value):
            return False
        if was.attributes and says.attributes and was.attributes.keys().isdisjoint(says.attributes):
            return False
        if not is_same_topic or was.is_event or (was.is_one_of_many and not self.has_other_value):
            return False
        frame = [one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(was.rest, says.rest, strict=False))]
        own, others = was.content - says.content, says.content - was.content
        if not frame or not ((own and others) or self.has_other_value) or max(len(own), len(others)) > MAX_VALUE_WORDS:
            return False
        ends_alike = was.rest[-1] == says.rest[-1] and was.rest[-1] in was.content
        if was.content.intersection(frame) - _VAGUE_VERBS or ends_alike:
            return bool(was.topic or was.is_about_speaker or was.mentions_speaker or self.has_other_value)
        is_same_kind = self.has_other_value or (own <= was.names and others <= says.names)
        return bool(was.topic) and frame[0] not in ("has", "have") and (is_same_kind or was.is_owned)
