"""What lint reports."""

from typing import Any, NamedTuple

ERROR, WARNING = "error", "warning"


class Finding(NamedTuple):
    """Where it is: a file and perhaps a line, or a subject and a predicate."""

    code: str
    severity: str
    message: str
    file: str | None = None
    line: int | None = None
    agent: str | None = None
    subject: str | None = None
    predicate: str | None = None
    fixed: bool | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}
