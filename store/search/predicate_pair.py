"""How likely it is that two predicates, made up at different times, are names for one thing. In log odds."""

from functools import lru_cache

from pail.format.schema import Schema
from pail.store.indexes import words
from pail.store.search.attributes import mentions

SAME, LIKELY, POSSIBLE = 3.0, 1.5, -1.5
# Words that add nothing to a name: uses_editor and preferred_editor are both editor.
_FILLERS = """
use using prefer preferred preference current default main primary chosen choice favourite favorite new latest actual
user tool system provider platform service app software solution engine library value setting number daily
"""
_SYNONYMS = "goal target|length width|command cmd run|max maximum limit|url link|dir directory folder path|db database"
_FILLER_STEMS = frozenset(words.stems(_FILLERS + " ".join(words.STOP_WORDS)))
_SYNONYM_STEMS = {stem: stems[0] for stems in map(words.stems, _SYNONYMS.split("|")) for stem in stems}
# These may stand beside an attribute's name without making it another attribute.
_BESIDE_ATTRIBUTE = frozenset(words.stems("goal name type home"))


@lru_cache(maxsize=4096)
def _telling_stems(predicate: str) -> tuple[str, ...]:
    stems = words.stems(predicate)
    return tuple([_SYNONYM_STEMS.get(stem, stem) for stem in stems if stem not in _FILLER_STEMS] or stems)


@lru_cache(maxsize=4096)
def _attributes(predicate: str) -> frozenset[int]:
    """The attributes that the whole name stands for: that of `city`, but none for `birth_city`."""
    stems = words.stems(predicate)
    if (whole := mentions(stems, whole=True)) or not stems:
        return frozenset(whole)
    return frozenset(mentions([s for s in _telling_stems(predicate) if s not in _BESIDE_ATTRIBUTE], whole=True))


def same_meaning(schema: Schema, older: str, newer: str) -> float | None:
    """None if a value of `newer` cannot take the place of one of `older`."""
    if schema.holds_many(older) or schema.holds_many(newer):
        return None
    if older == newer:
        return SAME
    # Whoever declared both meant two things.
    if older in schema.declared and newer in schema.declared:
        return None
    one, other = set(_telling_stems(older)), set(_telling_stems(newer))
    if one == other:
        return SAME
    if _attributes(older) & _attributes(newer):
        return LIKELY
    # node and node_version, but not api_port and db_port. It may also be email and work_email.
    return POSSIBLE if one < other or other < one else None
