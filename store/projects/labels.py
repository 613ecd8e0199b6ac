"""In a project every result has `store`. The fields of its type stay as they are, so that it unpacks as ever."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

from pail.format.beliefs import Belief

_T = TypeVar("_T")


def labelled(result: _T, store: str) -> _T:
    """A result, or a list or a stream of them, with `store` on it and on the beliefs in it that have none yet."""
    done: Any = result
    if isinstance(result, Belief):
        result.store = result.store or store
    elif isinstance(result, Iterator):
        done = (labelled(one, store) for one in result)
    elif isinstance(result, tuple) and hasattr(result, "as_dict"):
        if not hasattr(result, "store"):
            done = _kind_in(type(result), store)(*(labelled(field, store) for field in result))
            for name, value in _attributes(result).items():
                setattr(done, name, labelled(value, store))
    elif type(result) in (list, tuple):
        done = type(done)(labelled(one, store) for one in done)
    return done  # type: ignore[no-any-return]


def unlabelled(kind: Any) -> Any:
    """The type of a result before it had `store`."""
    return kind.__base__ if "store" in vars(kind) else kind


def _attributes(result: object) -> dict[str, Any]:
    """What a result has besides the fields that it unpacks as."""
    return getattr(result, "__dict__", {})


@cache
def _kind_in(kind: Any, store: str) -> Any:
    members = {
        "__slots__": (),
        "store": store,
        "as_dict": lambda self: kind.as_dict(self) | {"store": store},
        "__reduce__": lambda self: (labelled, (kind(*self), store), _attributes(self) or None),
    }
    return type(kind.__name__, (kind,), members)
