"""What the flags that commands share have said: the memory that they name, and how to print."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pail.cli.output import console
from pail.cli.output.results import show

if TYPE_CHECKING:
    from pail import Memory


class NothingMatched(Exception):
    """With `--exit-status`, this ends the command."""


class Call:
    """What the shared flags say, whether they came before the command's name or after it."""

    def __init__(self) -> None:
        self.store: str | None = None
        self.agent: str | None = None
        self.json = False
        self.with_shared = False
        self.personal = self.private = self.project = False
        self.format = "table"
        self.exit_status = False
        self.is_hook = False

    @property
    def for_people(self) -> bool:
        return not self.json and self.format == "table"

    @property
    def may_use_projects(self) -> bool:
        return self.store is None and "PAIL_STORE" not in os.environ and not self.personal

    def memory(self, on_warning: Callable[[str], None] = console.warn) -> "Memory":
        from pail import Memory

        return Memory(self.store, **self.memory_options(on_warning))

    def memory_options(self, on_warning: Callable[[str], None] = console.warn) -> dict[str, Any]:
        reports = {"on_warning": on_warning, "on_progress": console.progress}
        return {"agent": self.agent, "with_shared": self.with_shared, **self._memory_flags, **reports}

    @property
    def _memory_flags(self) -> dict[str, bool]:
        return {"personal": self.personal, "private": self.private, "project": self.project}

    def command_line(self, *words: str, agent: str | None = None) -> str:
        """A command to paste into a shell, for the same store and, unless another is given, the same agent."""
        import shlex

        flags = {"--store": self.store, "--agent": agent or self.agent}
        line = ["pail", *(word for flag, name in flags.items() if name for word in (flag, name))]
        line += [*(f"--{name}" for name, is_given in self._memory_flags.items() if is_given), *words]
        return " ".join(shlex.quote(word) if console.visible(word) == word else _escaped(word) for word in line)

    def belief_columns(self, *more: str) -> list[str]:
        """The shell formats always have the same first columns. A table leaves out those that are empty."""
        marks = ["derived", "later", "newer", "team_value", "drift", *(["agent"] if self.with_shared else [])]
        is_table = self.format in ("table", "markdown")
        return ["id", "subject", "predicate", "value", "since", "before", *more, *(marks if is_table else ())]

    def show(self, results: "console.Results", columns: "console.Columns", value_field: str = "value") -> int:
        """Print results in the chosen format, and return how many there were."""
        if self.for_people:
            columns = [*columns, *([] if "source" in columns else ["from"]), "author", "store"]  # Most often empty.
        count = show(results, columns, "json" if self.json else self.format, value_field)
        if self.exit_status and not count:
            raise NothingMatched
        return count

    def show_matches(self, results: "console.Results", columns: "console.Columns") -> None:
        """As `show`, and tell a person when there is nothing."""
        if not self.show(results, columns) and self.for_people:
            console.tell("nothing matched")

    def report_text(self, result: dict[str, Any]) -> None:
        """Print the object for programs, or else its `text` as it is."""
        if self.json:
            console.print_json(result)
        else:
            console.write(result["text"])

    def report(self, result: dict[str, Any], *lines: str) -> None:
        """Print one result: the object for programs, or the lines for people."""
        if self.json:
            console.print_json(result)
        else:
            for line in lines:
                console.print_line(line)


def _escaped(word: str) -> str:
    """A word with a line break or another control character, as bash and zsh read it on one line."""
    return "$'" + console.visible(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"
