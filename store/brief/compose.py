"""The brief: what an agent should know at a glance, as markdown within a budget of tokens."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.counts import check_count
from pail.store.brief.companions import Companions
from pail.store.brief.overview import (
    MAX_SUBJECTS,
    MAX_TOPICS,
    MIN_LINE_TOKENS,
    Overview,
    is_correction,
    last_stated,
    longest_line,
)
from pail.store.brief.profile import profile
from pail.store.brief.repeats import Shown
from pail.store.reading.prompt_lines import (
    MAX_NAME_TOKENS,
    Line,
    belief_line,
    common_limit,
    line_tokens,
    one_line,
    tokens,
)
from pail.store.reading.view import View

# Each part's share of the budget. What one does not use goes to the others, in this order.
TASK_SHARE, RELEVANT_SHARE, PROFILE_SHARE, CHANGES_SHARE, MAP_SHARE = 0.6, 0.45, 0.45, 0.35, 0.2
NEWEST_PER_CORRECTION = 2
# When room is very short, the lines of a task go in the reverse of this order.
_NEEDED_TO_RESUME = ("goal", "progress", "next_step", "plan")

EMPTY = "Memory holds nothing yet.\n"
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


class _Section:
    """Beliefs under a heading, each with the most tokens that its line may take."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.rows: list[tuple[Belief, Line, int]] = []

    @property
    def cost(self) -> int:
        return line_tokens(self.heading) + sum(line.cost(limit) for _, line, limit in self.rows) if self.rows else 0

    def lines(self) -> list[str]:
        return [self.heading, *(line.text(limit) for _, line, limit in self.rows)] if self.rows else []


class _Page:
    """Fills `room` tokens. A statement is shown once, in the first section that takes it, unless it is `shown`.

    `owed` are the later beliefs of what stands above.
    """

    def __init__(
        self,
        overview: Overview,
        standing: Sequence[Belief],
        hits: Sequence[Belief],
        companions: Companions,
        owed: Sequence[Belief],
        shown: Shown,
        reader: str,
        room: int,
    ) -> None:
        self._overview, self._reader, self._room = overview, reader, room
        self.task, self.changes = _Section("## Task"), _Section("## Newest changes")
        self.profile, self.relevant = _Section("## Profile"), _Section("## Relevant")
        self.sections = (self.profile, self.task, self.changes, self.relevant)
        self.map: list[str] = []
        self.shown, self._companions = shown, companions
        self._fill(self.changes, owed, room)
        changes = list(_corrections_early(overview.changes))

        for task in overview.tasks:
            self._add_task(task, min(room - self.changes.cost, max(int(TASK_SHARE * room), 6 * MIN_LINE_TOKENS)))
        rest = self._free
        newest = [belief for belief in changes[:1] if belief not in hits[:1]]
        self._fill(self.profile if newest and newest[0] in standing else self.changes, newest, rest)
        self._fill(self.relevant, hits[:1], rest)
        self._fill(self.relevant, hits, int(RELEVANT_SHARE * rest))
        self._fill(self.profile, standing, int(PROFILE_SHARE * rest))
        self._fill(self.changes, changes, int(CHANGES_SHARE * rest))
        self._draw_map(min(self._free, int(MAP_SHARE * room)))
        self._widen(self.task)
        self._fill(self.relevant, hits, room)
        self._fill(self.profile, standing, self.profile.cost + self._free // 2)
        self._fill(self.changes, changes, room)
        self._fill(self.profile, standing, room)
        for section in (self.relevant, self.profile, self.changes):
            self._widen(section)
        self._draw_map(self._free + _cost(self.map))
        ranks = {
            one.identity: at for at, first in reversed([*enumerate(standing)]) for one in companions.known_group(first)
        }
        self.profile.rows.sort(key=lambda row: ranks.get(row[0].identity, 0))
        self.changes.rows.sort(key=lambda row: last_stated(row[0]), reverse=True)

    @property
    def _free(self) -> int:
        return self._room - sum(section.cost for section in self.sections) - _cost(self.map)

    def _add_task(self, beliefs: Sequence[Belief], allowance: int) -> None:
        """All of a task's lines, cut evenly if need be. A task after the first gets only what that one leaves."""
        room = allowance - (self.task.cost or line_tokens(self.task.heading))
        lines = [
            (belief, belief_line(belief, self._reader, self._room, before=False))
            for belief in beliefs
            if belief not in self.shown
        ]
        while sum(line.least for _, line in lines) > room and lines:
            lines.remove(max(lines, key=lambda each: _NEEDED_TO_RESUME.index(each[0].predicate)))
        limit = common_limit([line for _, line in lines], room)
        self.task.rows += [(belief, line, limit) for belief, line in lines]
        self.shown.add(belief for belief, _ in lines)

    def _fill(self, section: _Section, beliefs: Sequence[Belief], allowance: int) -> None:
        room = min(allowance - section.cost, self._free) - (0 if section.rows else line_tokens(section.heading))
        for belief in beliefs:
            if room < MIN_LINE_TOKENS // 2:
                break
            if belief in self.shown:
                continue
            group = [one for one in self._companions.group_of(belief) if one not in self.shown]
            lines = [belief_line(one, self._reader, self._room) for one in group]
            limit = min(common_limit(lines, room), longest_line(self._room))
            # After the first, a line that would be cut to a few words is not worth its id.
            if sum(line.cost(line.least + MIN_LINE_TOKENS) if section.rows else line.least for line in lines) <= room:
                section.rows += [(one, line, limit) for one, line in zip(group, lines, strict=True)]
                self.shown.add(group)
                room -= sum(line.cost(limit) for line in lines)
            elif len(lines) == 1 and lines[0].least <= 4 * MIN_LINE_TOKENS:
                break  # Only a pair, or a line with a very long id or name, is passed over for a later one.

    def _widen(self, section: _Section) -> None:
        """Give spare room to the lines that were cut."""
        spare, cut = self._free, [index for index, (_, line, limit) in enumerate(section.rows) if line.is_cut(limit)]
        for served, index in enumerate(sorted(cut, key=lambda index: section.rows[index][1].need)):
            belief, line, limit = section.rows[index]
            wider = line.cost(line.cost(limit) + spare // (len(cut) - served))
            spare -= wider - line.cost(limit)
            section.rows[index] = belief, line, wider

    def _draw_map(self, room: int) -> None:
        overview, heading = self._overview, "## Map"
        room -= line_tokens(heading)
        subjects = partial(_names, "Subjects:", overview.subjects, MAX_SUBJECTS, overview.is_complete)
        topics = partial(_names, "Topics:", overview.topics, MAX_TOPICS, overview.is_complete)
        # Each line has half of the room, and what the other leaves.
        first = subjects(room - _cost(topics(room // 2)))
        lines = first + topics(room - _cost(first))
        if lines and _cost([heading, *lines]) > _cost(self.map):
            self.map = [heading, *lines]


def _cost(lines: Sequence[str]) -> int:
    return sum(map(line_tokens, lines))


def _corrections_early(changes: Sequence[Belief]) -> Iterator[Belief]:
    """The newest first, with a turn for the next correction after every few. Some come twice."""
    corrections = filter(is_correction, changes)
    for count, belief in enumerate(changes):
        yield belief
        if count % NEWEST_PER_CORRECTION == 0:
            yield from islice(corrections, 1)


def _names(label: str, names: Sequence[str], most: int, is_all: bool, room: int) -> list[str]:
    """A line of as many of the names as fit, if any does."""
    shown = [one_line(name, MAX_NAME_TOKENS) for name in names[:most]]
    for count in range(len(shown), 0, -1):
        line = f"{label} {', '.join(shown[:count])}{'' if is_all and count == len(names) else ', …'}"
        if line_tokens(line) <= room:
            return [line]
    return []


def _footer(left_out: int, any_cut: bool, records: int | None) -> str:
    """`records` is the size of a memory that was not examined to its end."""
    parts = []
    if records is not None:
        parts.append(f"{f'{left_out:,} or more' if left_out else 'any older'} memories ({records:,} records in all)")
    elif left_out:
        parts.append(f"{left_out:,} more {'memory' if left_out == 1 else 'memories'}")
    if any_cut:
        parts.append("the ends of long lines")
    return f"Left out: {' and '.join(parts)}." if parts else ""


def brief(view: View, agents: Sequence[str], hits: Sequence[Belief], budget: int, above: Sequence[Belief]) -> Brief:
    """One store's part, which repeats nothing that is `above` it. `hits` bear on the query, the best first."""
    overview = Overview(view, agents, budget)
    standing = profile(view, agents, budget // MIN_LINE_TOKENS + 1)
    known = {belief.identity: belief for belief in (*overview.found.values(), *standing, *hits)}.values()
    own_pins = [belief for belief in above if view.snapshot.with_id(belief.id)]
    companions = Companions(view, (*known, *own_pins), hits)
    owed = [later for belief in own_pins for later in companions.group_of(belief, is_pinned=True)[1:]]
    records = None if overview.is_complete else overview.records

    def laid_out(room: int) -> tuple[_Page, int, str]:
        page = _Page(overview, standing, hits, companions, owed, Shown(above), agents[0], room)
        any_cut = any(line.is_cut(limit) for section in page.sections for _, line, limit in section.rows)
        left_out = sum(belief not in page.shown for belief in known)
        return page, left_out, _footer(left_out, any_cut, records)

    def with_footer() -> tuple[_Page, int, str]:
        if overview.is_complete and not (whole := laid_out(budget))[2]:
            return whole
        # In a very small budget a shorter footer must do.
        longest = _footer(len(known) + 2, True, records)
        short = next((text for text in (SHORT_FOOTER, "…") if line_tokens(text) <= budget), "")
        is_roomy = line_tokens(longest) <= budget // 5
        page, left_out, footer = laid_out(budget - line_tokens(longest if is_roomy else short))
        return page, left_out, footer if is_roomy else short

    page, left_out, footer = with_footer()
    if any(belief.follows for section in page.sections for belief, _, _ in section.rows):
        page, left_out, footer = with_footer()  # A later one that was laid out before its older needs its date.
    lines = [*(line for section in page.sections for line in section.lines()), *page.map, footer]
    text = "".join(line + "\n" for line in lines if line)
    ids = [belief.id for section in page.sections for belief, _, _ in section.rows]
    return Brief(text, tokens(text), ids, left_out, overview.is_complete)
