"""The code that a `Memory` stands in. A command that meets no anchor imports nothing more than this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from pail.format.beliefs import Belief, Drift
from pail.format.records import Record
from pail.store.reading.view import View

if TYPE_CHECKING:
    from pail.store.anchors.drift import Watch


class Code:
    """`top` is that of the working tree around `directory`, or None outside a repository."""

    def __init__(self, top: str | None, directory: str | None) -> None:
        self.top, self._directory = top, directory

    def anchoring(self) -> Callable[[Record], None]:
        """What gives the new records of one write their anchors."""
        if self.top is None:
            return lambda record: None
        from pail.store.anchors.anchoring import add_anchors
        from pail.store.anchors.tree import Tree

        return partial(add_anchors, Tree(self.top))

    def citing(self, given: Sequence[str] | None) -> Record:
        if not given:
            return {}
        from pail.store.anchors.anchoring import citing

        return citing(self.top, self._directory, given)

    def _drift_of(self, view: View) -> Callable[[Belief], list[Drift]] | None:
        """Today's code says nothing about a question on the past."""
        if (top := self.top) is None or view.as_of or view.known_at:
            return None
        has_older = any(record["op"] == "anchor" for record in view.snapshot.effective.declarations)

        @cache
        def watch() -> "Watch":
            from pail.store.anchors.drift import Watch

            return Watch(top, view.snapshot.effective.declarations)

        def drift_of(belief: Belief) -> list[Drift]:
            if not (has_older or any("anchors" in record for record in belief.records)):
                return []
            drift = watch().drift(belief)
            if watch().tree.was_too_slow:
                view.warn("git took too long, so changes to the code may not be marked; `pail brief` waits longer")
            return drift

        return drift_of

    def with_drift(self, view: View, beliefs: Iterable[Belief]) -> Iterator[Belief]:
        drift_of = self._drift_of(view)
        for belief in beliefs:
            belief.drift = drift_of(belief) if drift_of else ()
            yield belief

    def watched(self, view: View) -> View:
        """For a reader that looks at many beliefs and shows few: each works out its drift when it is asked for it."""
        view.drift_of = self._drift_of(view)
        return view
