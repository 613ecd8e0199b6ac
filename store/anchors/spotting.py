"""What in a text may be a path or a name in code. Only the repository can say whether it is one."""

import re
from typing import NamedTuple

MAX_TEXT_CHARS = 20_000
MAX_MENTIONS = 64
MIN_NAME_CHARS, MAX_TOKEN_CHARS = 3, 300

WORD, HYPHENATED = re.compile(r"\w+"), re.compile(r"\b\w+(?:-\w+)+")
_URL = re.compile(r"\b(?:[a-z][a-z+]{1,15}://|www\.|[\w.-]{1,64}@[\w-]+\.)[^\s`]+")
_SPAN = re.compile(r"`([^`\n]+)`")
_TOKEN = re.compile(r"[\w./@+~-]+(?:::\w+)*\(?")
# Thai, Chinese, Korean and others, whose words may touch a path.
_TOUCHING_SCRIPT = re.compile(r"[^\0-\u0dff\u1e00-\u1fff]")
_CODE_SHAPE = re.compile(r"_[^\W_]|[^\W_]_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_MEMBER = re.compile(r"[^\W\d]\w+\.[^\W\d]\w+")
_SIGN_OF_CODE = re.compile(r"[`/_(]|\.\S|file|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")  # Every mention has one.
_SUFFIX = re.compile(r"\.[a-z0-9]{1,4}$")  # Perhaps that of a file which was never there.


class Mention(NamedTuple):
    """One token. If `path` is not in the repository, `names` may be."""

    path: str | None
    names: tuple[str, ...]


def mentions(text: str, top: str) -> list[Mention]:
    """A word with the shape of any other counts only alone in backticks, or as a call."""
    if not _SIGN_OF_CODE.search(text, 0, MAX_TEXT_CHARS):
        return []
    text = _URL.sub(" ", text[:MAX_TEXT_CHARS].replace(top + "/", "./"))
    spans = [span.strip() for span in _SPAN.findall(text)]
    quoted = {span.strip("@()") for span in spans}
    found = [Mention(span, ()) for span in spans if "/" in span and not _TOKEN.fullmatch(span) and is_inside(span)]
    for written in dict.fromkeys(_TOKEN.findall(text) + _TOKEN.findall(_TOUCHING_SCRIPT.sub(" ", text))):
        token = written.rstrip("(.").removeprefix("@")
        is_call = written.endswith("(") and f"{token}(s)" not in text
        path = token.partition("::")[0].removeprefix("./")
        is_path = "/" in token or "." in path or token in quoted or (path.istitle() and path.endswith("file"))
        names = _names(token.partition("::")[2] if "/" in token else token, token in quoted, is_call)
        if len(token) <= MAX_TOKEN_CHARS:
            one = Mention(path if is_path and is_inside(path.removesuffix("/")) else None, tuple(names))
            found += [one._replace(names=()), one._replace(path=None)] if "::" in token else [one]
    return [one for one in dict.fromkeys(found) if one.path or one.names][:MAX_MENTIONS]


def _names(token: str, is_quoted: bool, is_call: bool) -> list[str]:
    if is_quoted and HYPHENATED.fullmatch(flag := token.lstrip("-")):
        return [flag]
    words = WORD.findall(token)
    names = [word for word in words if _CODE_SHAPE.search(word) or (is_quoted and word.istitle())]
    names += words[-1:] if is_call or (is_quoted and not _SUFFIX.search(token)) else []
    names += [token] if _MEMBER.fullmatch(token) else []
    return [name for name in dict.fromkeys(names) if len(name) >= MIN_NAME_CHARS and not name[0].isdigit()]


def is_inside(path: str) -> bool:
    """Whether it is spelled as git spells a path from the top of a repository."""
    return "\0" not in path and {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/"))
