"""Whether a sentence is in English, the only language whose wording the librarian can check."""

import re

from pail.format.language.words import words
from pail.store.librarian.cues import FUNCTION_WORDS

# Most words of two letters are words of other languages too.
_ENGLISH = {word for word in FUNCTION_WORDS if len(word) > 2} | {"i", "is", "we", "my"}
_DENIALS = "nicht nie kein keine keinen pas jamais non nunca nao niet geen ikke inte aldri aldrig nem tidak bukan"
_OTHERS = frozenset(
    words(
        f"{_DENIALS} ich bin ist und wir mein meine je suis est nous et mon une yo es estoy tengo vivo mi el en "
        "io sono ho che di eu sou meu uma em ik ben een mijn jeg jag er og och jest jestem saya"
    )
)


def is_english(text: str) -> bool:
    """Unless it shows signs of another language, since "Ana loves golf" has none of the small words of English."""
    lower_case = [word for word in re.findall(r"[^\W\d_]+", text) if not word[0].isupper()]
    english = _ENGLISH.intersection(words(text))
    if not english and not all(word.isascii() for word in lower_case):
        return False
    return len(english) >= len(_OTHERS.intersection(words(text)[:1] + lower_case))
