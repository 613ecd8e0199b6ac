"""The English words with which a text speaks of a predicate, and whether a sentence is English at all."""

import re
from functools import lru_cache

from pail.format.definition import Definition
from pail.format.language.words import STEM_CHARS, STOP_WORDS, rough_stem, words

FUNCTION_WORDS = STOP_WORDS.union(
    words(
        "actually another doesn every everyone everything isn nobody nor oh ok one other out please really somebody "
        "someone something up well yes"
    )
)
_LIKING = r"lik(?:e[sd]?|ing)|lov(?:e[sd]?|ing)|enjoy\w*|ador\w+|fan|fond|keen|into"
# Where a predicate's name and description are not how people say it. These then take their place.
_USUAL = {
    "name": r"names?|named|call(?:ed)? \w+|go(?:es)? by|(?:i['’]?m|i am|this is)(?= (?-i:[A-Z]))",
    "lives_in": r"liv(?:e[sd]?|ing)|resid\w+|based|home|settled|relocated|(?<!been )moved(?! off)|city|town",
    "timezone": r"time ?zone|tz|utc|gmt|[a-z]+ time|(?-i:[A-Z]{1,2}[SD]T|[CEW]ET)",
    "works_at": r"work(?:s|ed|ing)?(?: \w+){0,4}? (?:at|for)|employ\w+|job|joined|hired|company|"
    r"(?:['’]m|am|is) an?(?: \w+){1,3} at|started at",
    "diet": r"diet|eat(?:s|ing)?(?! at)|vegan|\w+tarian|keto\w*|paleo|halal|kosher|"
    r"\w+vore|\w+-free|plant-based|low-\w+",
    "allergic_to": r"allerg\w+|anaphyla\w+|intoleran\w+",
    "likes": rf"{_LIKING}|favou?rite|prefer\w*|admir\w+|passion\w*|obsessed",
    "dislikes": r"dislik\w+|hat(?:e[sd]?|ing)|detest\w*|loath\w+|despis\w+|least favou?rite|"
    rf"(?:\w+n['’]?t|cannot|not|never|no longer)(?: \w+){{0,2}}? (?:{_LIKING}|stand|bear|care for)",
    "daily_step_goal": r"steps? (?:goal|target)|(?:goal|target|aim\w*)(?=.*\bsteps)|steps (?:a|per|each|every) day",
    "prefers_editor": r"editors?|ide|edit(?:s|ing)?|cod(?:e|es|ing)|(?:neo|n)?vim|emacs|vs ?code|intellij|pycharm",
    "uses_technology": r"us(?:e[sd]?|ing)|written|writ(?:e|es|ing)|built|build(?:s|ing)?|runs? on|stack|adopt\w+|"
    r"cod(?:e|es|ing)|program\w*|develop\w*|language|framework|database|library",
    "deployment_target": r"deploy\w*|host\w*|(?:runs?|running) (?:on|in)|ships? to|production",
    "same_as": r"known as|aka|a\.k\.a|alias|nickname|short for|same|stands for",
    "goal": r"(?<!step )(?<!steps )goals?|objective|purpose|aim(?:s|ing)? (?:is|to)|trying to|task",
    "plan": r"plan(?:s|ned|ning)?|approach|strategy",
    "progress": r"progress|so far|status|finished|completed|done|halfway",
    "next_step": r"next(?! (?:week|month|year|door|time))|after that|to-?do|remain\w+|left to",
    "email": r"e-?mail\w*|\w+@\w+",
    "phone": r"\w*phone|mobile|number|cell|call",
    "job_title": r"job|title|occupation|profession|role|work(?:s|ing)? as|(?:['’]m|am|is)(?: now)? an?",
    "hometown": r"home ?town|grew up|raised|born in|(?:['’]m|am|is|comes?|originally) from",
    "speaks": r"sp(?:eak|oke)\w*|fluent\w*|language|native",
    "pet": r"pets?|dogs?|cats?|pupp\w+|kitten|rabbit|hamster|parrot|horse",
    "partner": r"partner|spouse|husband|wife|married|\w+friend|fianc\w+",
    "parent": r"parents?|mother|father|mum|mom|dad",
}
# Their usual words include values, such as "vegan".
_KNOWN_BY_VALUES = frozenset({"diet", "prefers_editor", "timezone", "email", "pet"})
# Their values are intentions, so "will" and "want to" do not put them in doubt.
INTENTIONS = frozenset({"goal", "plan", "next_step", "todo", "deadline", "daily_step_goal", "preference", "convention"})
# Most words of two letters are words of other languages too.
_ENGLISH = {word for word in FUNCTION_WORDS if len(word) > 2} | {"i", "is", "we", "my"}
_DENIALS = "nicht nie kein keine keinen pas jamais non nunca nao niet geen ikke inte aldri aldrig nem tidak bukan"
_OTHERS = frozenset(
    words(
        f"{_DENIALS} ich bin ist und wir mein meine je suis est nous et mon une yo es estoy tengo vivo mi el en "
        "io sono ho che di eu sou meu uma em ik ben een mijn jeg jag er og och jest jestem saya"
    )
)


@lru_cache(maxsize=1024)
def cue(definition: Definition) -> re.Pattern[str]:
    """Matches the words of the predicate's name, aliases and description, in any of their forms."""
    if usual := _USUAL.get(definition.predicate):
        told = " ".join(definition.aliases)
    else:
        told = " ".join([definition.predicate, *definition.aliases, definition.description])
    forms = [_forms(word) for word in dict.fromkeys(words(told)) if word not in FUNCTION_WORDS]
    choices = "|".join(filter(None, [usual, *forms])) or "(?!)"
    return re.compile(rf"(?:\b|(?=['’]m\b))(?:{choices})\b(?!['’]t\b)", re.IGNORECASE)


def is_only_a_cue(text: str, predicate: str) -> bool:
    """As "code" is for uses_technology: a word that speaks of the predicate, and names no value."""
    return predicate not in _KNOWN_BY_VALUES and bool(re.fullmatch(_USUAL.get(predicate, "(?!)"), text))


def _forms(word: str) -> str:
    stem = re.escape(rough_stem(word))
    return stem + (r"\w*" if len(stem) >= STEM_CHARS else r"(?:\w?(?:ing|ed|er)|e?s?)")


def is_english(text: str) -> bool:
    """Unless it shows signs of another language: "Ana loves golf" has none of the small words of English."""
    lower_case = [word for word in re.findall(r"[^\W\d_]+", text) if not word[0].isupper()]
    english = _ENGLISH.intersection(words(text))
    if not english and not all(word.isascii() for word in lower_case):
        return False
    return len(english) >= len(_OTHERS.intersection(words(text)[:1] + lower_case))
