"""Text for a model: what it costs in tokens, how it is cut to a budget, and a belief as one line."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from pail.format.beliefs import ACTIVE, Belief, drift_text
from pail.format.headings import SEPARATOR
from pail.format.patterns import on_demand
from pail.format.records import AGENT_INFERRED, DEFAULT_SUBJECT, NOTE, PERSONAL, SHARED, TOOL_RESULT, short_id
from pail.format.showing import CUT_MARK as CUT_MARK
from pail.format.showing import from_match, plain
from pail.format.values import Value, value_text

EMPTY = "Memory holds nothing yet.\n"
CHARS_PER_TOKEN = 4
LETTERS_PER_TOKEN = 5
# A longer word is likely to be in no vocabulary, and so to be split finely.
MAX_COMMON_LETTERS, RARE_LETTERS_PER_TOKEN = 10, 3
MAX_NAME_TOKENS = 24
MAX_BEFORE_TOKENS = 16
MIN_VALUE_TOKENS = 8
_MAX_CHARS_PER_TOKEN = 8 * CHARS_PER_TOKEN  # Before runs of white space are closed up.

_PIECE = on_demand(r"[A-Z]?[a-z]+|[A-Z]{1,2}|[^ ]| (?=[^A-Za-z])")


@lru_cache(maxsize=256)  # Laying out a brief measures each line many times.
def tokens(text: str) -> int:
    """An estimate that errs high, since the reader's tokenizer is unknown. Joining texts never adds to their sum."""
    count = 0
    for piece in _PIECE().findall(text):
        if not piece.isascii():
            count += len(piece.encode(errors="replace")) - 1
        else:
            count += -(
                -len(piece) // (LETTERS_PER_TOKEN if len(piece) <= MAX_COMMON_LETTERS else RARE_LETTERS_PER_TOKEN)
            )
    return max(count, -(-len(text) // CHARS_PER_TOKEN))


def line_tokens(line: str) -> int:
    return tokens(line + "\n")


def cut(text: str, limit_tokens: int) -> str:
    """The text if it fits, or else as much of its start as does, with a mark."""
    limit_chars = max(0, limit_tokens) * CHARS_PER_TOKEN
    if len(text) <= limit_chars and tokens(text) <= limit_tokens:
        return text
    low, high = 0, min(len(text), limit_chars)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if tokens(text[:middle] + CUT_MARK) <= limit_tokens else (low, middle - 1)
    return text[:low] + CUT_MARK if tokens(CUT_MARK) <= limit_tokens else ""


def one_line(value: Value, limit_tokens: int) -> str:
    """Stored text on one line, so that it cannot pose as a heading or as another memory."""
    text, most_chars = value_text(value).strip(), _MAX_CHARS_PER_TOKEN * limit_tokens
    start = text if len(text) <= most_chars else text[:most_chars] + CUT_MARK
    return cut(plain(start), limit_tokens)


class Line:
    """`head`, a value and `tail`. The value is what gives way when room is short, down to its `match`."""

    def __init__(
        self, head: str, value: Value, tail: str, most_tokens: int, match: Mapping[str, int] | None = None
    ) -> None:
        self._head, self._value, self._tail = head, one_line(value, most_tokens), tail
        self.needs_next = False  # It must not be the last one shown.
        self._matched = self._from_match = ""
        if match and isinstance(value, str):
            self._matched = one_line(value[match["start"] : match["end"]], most_tokens)
            self._from_match = one_line(from_match(value, match), most_tokens)
        self._frame_tokens = tokens(head) + line_tokens(tail)
        self._is_long = self._value.endswith(CUT_MARK) and not value_text(value).rstrip().endswith(CUT_MARK)
        self.need = self._frame_tokens + tokens(self._value) + 1
        self.least = min(self.need, self._frame_tokens + MIN_VALUE_TOKENS + 1)

    def cost(self, limit_tokens: int) -> int:
        return max(self.least, min(self.need, limit_tokens))

    def is_cut(self, limit_tokens: int) -> bool:
        return self._is_long or self.cost(limit_tokens) < self.need

    def text(self, limit_tokens: int) -> str:
        room = self.cost(limit_tokens) - self._frame_tokens - 1
        shown = cut(self._value, room)
        if self._matched not in shown:
            shown = cut(self._from_match, room)
        return f"{self._head} {shown}{self._tail}"


def common_limit(lines: Sequence[Line], room: int) -> int:
    """The highest limit under which all of the lines fit in `room`, given that their least forms do."""
    low, high = 0, max((line.need for line in lines), default=0)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if sum(line.cost(middle) for line in lines) <= room else (low, middle - 1)
    return low


def _under(paths: Sequence[str]) -> str:
    """The innermost heading says the most, so it is the outer ones that give way."""
    text = "; ".join(paths)
    if tokens(text) > MAX_NAME_TOKENS:
        text = "; ".join(path.rpartition(SEPARATOR)[2] for path in paths)
    return f' under "{one_line(text, MAX_NAME_TOKENS)}"' if paths else ""


def _topic(subject: str, predicate: str, headings: Sequence[str]) -> str:
    """A note that names no subject is stored under the user, but need not be about them."""
    name = "" if (subject, predicate) == (DEFAULT_SUBJECT, NOTE) else one_line(subject, MAX_NAME_TOKENS) + " "
    return f"{name}{cut(predicate, MAX_NAME_TOKENS)}{_under(headings)}:"


def line_head(record_id: str, subject: str, predicate: str, headings: Sequence[str] = ()) -> str:
    return f"[{plain(short_id(record_id))}] {_topic(subject, predicate, headings)}"


def belief_line(
    belief: Belief, reader: str, most_tokens: int, *, before: bool = True, dated: bool = False, terse: bool = False
) -> Line:
    """As `- [3f9a1c07be] user lives_in: Oslo (was Lima)`. `reader` is the agent that it is shown to.

    An id costs as much as a short memory, so a `terse` line has one only if there is something to settle.
    """
    marks = []
    is_past = belief.status != ACTIVE and belief.ended_at is not None
    if is_past:
        marks.append(f"past, no longer true: held from {belief.since[:10]} to {(belief.ended_at or '')[:10]}")
    if belief.drift:
        marks.append(one_line(drift_text(belief.drift), 2 * MAX_NAME_TOKENS))
    if before and belief.before:
        marks.append("was " + one_line(", ".join(map(value_text, belief.before)), MAX_BEFORE_TOKENS))
    if before and belief.team_value is not None:
        marks.append("the team's memory has since said " + one_line(belief.team_value, MAX_BEFORE_TOKENS))
    if (dated or belief.later or belief.follows) and not (belief.derived or is_past):
        marks.append(f"{'on' if belief.predicate == NOTE else 'since'} {belief.since[:10]}")
    if belief.valid_to and not is_past:
        marks.append(f"until {belief.valid_to[:10]}")
    if belief.later:
        ids = " ".join(f"[{one_line(short_id(one), MAX_NAME_TOKENS)}]" for one in belief.later)
        marks.append(f"{'newer value' if belief.newer else 'see the later'} {ids}")
    if belief.derived or belief.source == AGENT_INFERRED:
        marks.append("derived" if belief.derived else "inferred")
    elif belief.source == TOOL_RESULT:
        marks.append("from a tool")
    if belief.author:
        marks.append(f"by {one_line(belief.author, MAX_NAME_TOKENS)}")
    if belief.confidence < 1:
        marks.append(f"confidence {belief.confidence:.2g}")
    if belief.agent == SHARED != reader:
        marks.append(SHARED)
    if belief.store and (belief.store == PERSONAL or not terse):
        marks.append(belief.store)
    head = "- " + line_head(belief.id, belief.subject, belief.predicate, belief.headings)
    if terse and not (belief.later or belief.follows or belief.drift):
        head = "- " + _topic(belief.subject, belief.predicate, belief.headings)
    return Line(head, belief.value, f" ({'; '.join(marks)})" if marks else "", most_tokens, belief.match)
