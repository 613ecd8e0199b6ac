"""The brief: the whole memory if that fits a budget of tokens, and else what matters most, as markdown."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from pail.format.beliefs import Belief, Identity
from pail.format.errors import check_count
from pail.format.records import TURN
from pail.store.brief.companions import Companions
from pail.store.brief.overview import MAX_NAMES, Overview, last_stated
from pail.store.brief.repeats import Shown
from pail.store.brief.tasks import Task
from pail.store.brief.waiting import waiting, waiting_line
from pail.store.reading.pins import pinned
from pail.store.reading.prompt_lines import (
    EMPTY,
    MAX_NAME_TOKENS,
    Line,
    belief_line,
    common_limit,
    line_tokens,
    one_line,
    tokens,
)
from pail.store.reading.store import Store
from pail.store.reading.view import View

PINNED, ESSENTIALS, PROFILE = "## Pinned", "## Rules and vital facts", "## Profile"
NEWEST, BY_SUBJECT, RELEVANT, DRIFTED = "## Newest changes", "## By subject, newest first", "## Relevant", "## To check"
# Of the room that is still free, what each part may take before the later ones have had a turn.
SHARE = 0.7
WEIGHTS = {PINNED: 1.0, ESSENTIALS: 0.5}  # A pin is acted on as the best hit of a search is, and a rule nearly so.
MAP_SHARE, MAX_WAITING_SHARE = 0.15, 0.25
# Until all have had their turn, a line is cut to this share of the budget, but not below this many tokens.
LONG_LINE_SHARE, LONG_LINE_TOKENS = 1 / 8, 56
MIN_LINE_TOKENS = 8
MIN_ROOM_FOR_MAP = 200

SHORT_FOOTER = "(more left out)"


class Brief(NamedTuple):
    """`left_out` counts beliefs that are not shown. Unless `left_out_exact`, it is only the least there are."""

    text: str
    tokens: int
    ids: list[str]
    left_out: int
    left_out_exact: bool

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()

    def __str__(self) -> str:
        return self.text


def check_budget(budget: object) -> None:
    check_count(budget, "budget", least=1)


class _Row(NamedTuple):
    belief: Belief
    line: Line
    limit: int


class _Page:
    """Fills `room` tokens. A statement is shown once, under its heading in `homes`, and with its later ones."""

    def __init__(
        self,
        room: int,
        homes: dict[Identity, str],
        group_of: Callable[[Belief], list[Belief]],
        line_of: Callable[[Belief], Line],
    ) -> None:
        self.free, self._homes, self._group_of, self._line_of = room, homes, group_of, line_of
        self._longest = max(LONG_LINE_TOKENS, int(LONG_LINE_SHARE * room))
        self.sections: dict[str, list[_Row]] = {}
        self.shown = Shown()

    def fill(self, beliefs: Iterable[Belief], share: float = 1) -> None:
        kept, is_first = (1 - share) * self.free, True
        for belief in (belief for belief in beliefs if belief not in self.shown):
            if self.free - kept < MIN_LINE_TOKENS:
                break
            if is_first and self._line_of(belief).cost(0) > self.free:
                continue  # Looking for its later ones is the costly part.
            group = [one for one in self._group_of(belief) if one not in self.shown]
            # A pin that has no room for its later ones still names them.
            ways = [group, group[:1]] if self._homes.get(belief.identity) == PINNED and is_first else [group]
            if not any(self._add(way, self.free - (0 if is_first else int(kept)), is_first) for way in ways):
                if len(group) == 1 and not is_first:
                    break
            elif group:
                is_first = False

    def _add(self, group: Sequence[Belief], room: int, may_be_short: bool) -> bool:
        headings = [self._homes.get(belief.identity, NEWEST) for belief in group]
        new_headings = sum(map(line_tokens, set(headings) - self.sections.keys()))
        lines = [self._line_of(belief) for belief in group]
        # After the first, a line that would be cut to a few words is not worth its room.
        if new_headings + sum(line.cost(0 if may_be_short else LONG_LINE_TOKENS) for line in lines) > room:
            return False
        limit = min(common_limit(lines, room - new_headings), self._longest)
        for belief, heading, line in zip(group, headings, lines, strict=True):
            self.sections.setdefault(heading, []).append(_Row(belief, line, limit))
        self.free -= new_headings + sum(line.cost(limit) for line in lines)
        self.shown.add(group)
        return True

    def widen(self, share: float = 1) -> None:
        """Give spare room to the lines that were cut."""
        kept = int((1 - share) * self.free)
        cut = [
            (rows, at) for rows in self.sections.values() for at, row in enumerate(rows) if row.line.is_cut(row.limit)
        ]
        for served, (rows, at) in enumerate(sorted(cut, key=lambda each: each[0][each[1]].line.need)):
            _, line, limit = rows[at]
            rows[at] = rows[at]._replace(limit=line.cost(line.cost(limit) + (self.free - kept) // (len(cut) - served)))
            self.free -= rows[at].limit - line.cost(limit)

    @property
    def is_cut(self) -> bool:
        return any(row.line.is_cut(row.limit) for rows in self.sections.values() for row in rows)


def _task_heading(task: Task, is_idle: bool) -> str:
    name, branch = (one_line(text, MAX_NAME_TOKENS) for text in (task.beliefs[0].subject, task.branch))
    where = f" on {branch}" if branch else ""
    return f"## {'Idle task' if is_idle else 'Task'} {name}, last touched {task.touched_at[:10]}{where}"


def _map(overview: Overview, room: int) -> list[str]:
    """What there is to ask about: as many of the names as fit."""
    lines = []
    for label, names in (("Subjects:", overview.subjects()), ("Topics:", overview.topics())):
        shown = [one_line(name, MAX_NAME_TOKENS) for name in names[:MAX_NAMES]]
        ways = (
            f"{label} {', '.join(shown[:count])}{'' if overview.is_complete and count == len(names) else ', …'}"
            for count in range(len(shown), 0, -1)
        )
        lines += next(([line] for line in ways if line_tokens(line) <= (room - line_tokens("## Map")) // 2), [])
    return ["## Map", *lines] if lines else []


def _footer(left_out: int, pins: int, any_cut: bool, records: int | None) -> str:
    """`records` is the size of a memory that was not examined to its end."""
    parts = []
    if records is not None:
        parts.append(f"{f'{left_out:,} or more' if left_out else 'any older'} memories ({records:,} records in all)")
    elif left_out:
        parts.append(f"{left_out:,} more {'memory' if left_out == 1 else 'memories'}")
    if pins:
        parts[-1] += f", {pins:,} of them pinned"
    if any_cut:
        parts.append("the ends of long lines")
    return f"Left out: {' and '.join(parts)}." if parts else ""


def brief(
    store: Store,
    view: View,
    agents: Sequence[str],
    hits: Sequence[Belief],
    budget: int,
    branch: str,
    terse: bool,
    from_tools: bool,
) -> Brief:
    """`hits` bear on the query, the best first. `branch` is the reader's."""
    overview = Overview(view, agents, budget, from_tools=from_tools)
    pins = list(filter(overview.admits, pinned(view, agents)))
    hits = [hit for hit in hits if hit.kind != TURN and overview.admits(hit)]
    known = list({belief.identity: belief for belief in (*overview.newest, *hits, *pins)}.values())
    companions = Companions(view, known, hits, None if overview.is_complete else store)
    pin_ids = {pin.id for pin in pins}

    tasks, idle = dict[str, list[Belief]](), dict[str, list[Belief]]()
    for task in overview.tasks(branch):
        is_idle = task.is_idle(view.now)
        (idle if is_idle else tasks).setdefault(_task_heading(task, is_idle), []).extend(task.beliefs)
    drifted = [belief for belief in known if belief.drift and belief.id not in pin_ids]
    essentials, profile = overview.essentials(), overview.profile()
    parts = {PINNED: pins, ESSENTIALS: essentials, **tasks, PROFILE: profile, NEWEST: [], RELEVANT: hits, **idle}
    homes = {belief.identity: heading for heading, own in reversed(parts.items()) for belief in own}
    homes |= {belief.identity: DRIFTED for belief in drifted}
    rest = [belief for belief in overview.newest if belief.identity not in homes]
    at_work = [belief for own in tasks.values() for belief in own]
    turns = [
        (pins, SHARE), (hits[:1], 1), (essentials, SHARE), (at_work, SHARE), (hits, SHARE), (pins, 1), (essentials, 1),
        (at_work, 1), (rest[:1], 1), (profile, 1 / 2), (rest, 1), (profile, 1), (hits, 1),
        *((own, 1) for own in idle.values()),
    ]  # fmt: skip

    def group_of(belief: Belief) -> list[Belief]:
        group = companions.group_of(belief, WEIGHTS.get(homes.get(belief.identity, ""), 0))
        return group if from_tools or all(map(overview.admits, group)) else []

    def line_of(belief: Belief) -> Line:
        # What a value replaced may have come from a tool, and a task's last step is of no use.
        before = from_tools and homes.get(belief.identity) not in (*tasks, *idle)
        return belief_line(belief, agents[0], budget, before=before, terse=terse)

    def unpaired_line_of(belief: Belief) -> Line:
        alone = copy(belief)
        alone.later, alone.follows = (), False
        return line_of(alone)

    def laid_out(room: int, is_paired: bool = True) -> tuple[_Page, int, str]:
        page = (
            _Page(room, homes, group_of, line_of) if is_paired else _Page(room, homes, lambda b: [b], unpaired_line_of)
        )
        for beliefs, share in turns:
            if beliefs is rest:
                page.widen(1 / 2)
            page.fill((belief for belief in beliefs if homes.get(belief.identity) != DRIFTED), share)
        page.fill(drifted)
        page.widen()
        left_out, pins_left_out = (sum(belief not in page.shown for belief in own) for own in (known, pins))
        return page, left_out, footer_of(left_out, pins_left_out, page.is_cut)

    def with_footer(room: int) -> tuple[_Page, int, list[str]]:
        # Where all is shown, so is every later one. It is better to leave pairs unmarked than memories out.
        for is_paired in (True, False) if terse else (True,):
            if overview.is_complete and not (whole := laid_out(room, is_paired))[2]:
                return whole[0], 0, []
        # In a very small budget a shorter footer must do.
        longest = footer_of(len(known) + 2, len(pins), True)
        short = next((text for text in (SHORT_FOOTER, "…") if line_tokens(text) <= room), "")
        is_roomy = line_tokens(longest) <= room // 6
        names = _map(overview, int(MAP_SHARE * room)) if room >= MIN_ROOM_FOR_MAP else []
        page, left_out, footer = laid_out(room - sum(map(line_tokens, [*names, longest if is_roomy else short])))
        return page, left_out, [*names, footer if is_roomy else short]

    footer_of = partial(_footer, records=None if overview.is_complete else overview.records)
    last_line = waiting_line([waiting(view, agents[0])])
    last_line = last_line if tokens(last_line) <= MAX_WAITING_SHARE * budget else ""
    page, left_out, ending = with_footer(budget - tokens(last_line))
    if any(belief.follows for belief in known):  # A later one that was laid out before its older needs its date.
        page, left_out, ending = with_footer(budget - tokens(last_line))

    lines, ids = [], []
    for heading in filter(page.sections.get, [*parts, DRIFTED]):
        rows = page.sections[heading]
        if heading == NEWEST:
            rows.sort(key=lambda row: last_stated(row.belief), reverse=True)
            if not ending and page.free >= line_tokens(BY_SUBJECT) - line_tokens(NEWEST):
                heading, rows = BY_SUBJECT, sorted(rows, key=lambda row: row.belief.identity.subject)
        lines += [heading, *(row.line.text(row.limit) for row in rows)]
        ids += [row.belief.id for row in rows]
    text = "".join(line + "\n" for line in (*lines, *ending) if line) + last_line
    if not (text or known) and overview.is_complete and tokens(EMPTY) <= budget:
        text = EMPTY
    return Brief(text, tokens(text), ids, left_out, overview.is_complete)
