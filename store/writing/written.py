"""The id of a write, on results that must go on unpacking and comparing as they did without it."""

from collections.abc import Iterable
from typing import Any, TypeVar


class Written:
    """Goes before a named tuple among the bases of a class."""

    write: str | None = None  # None if nothing was stored.

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = super().as_dict()  # type: ignore[misc]
        return fields | {"write": self.write}


_W = TypeVar("_W", bound=Written)


def written(kind: type[_W], results: Iterable[tuple[Any, ...]], write: str | None) -> list[_W]:
    marked = [kind(*result) for result in results]
    for result in marked:
        result.write = write
    return marked
