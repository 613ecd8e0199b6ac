"""Checking what another tool wrote against its pydantic description."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pail.format.errors import Refused, excerpt

_Model = TypeVar("_Model", bound=BaseModel)


@lru_cache(maxsize=1024)
def _field_named(model: type[BaseModel], key: str) -> str:
    names = {
        (field.alias or name).replace("_", "").lower(): field.alias or name
        for name, field in model.model_fields.items()
    }
    return names.get(re.sub(r"[\s_-]", "", key).lower(), key)


def _respelled(model: type[BaseModel], given: dict[str, Any]) -> dict[str, Any]:
    """`userId` is `user_id`, as the same tool's JavaScript client spells it. Else it would pass for an extra."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name = _field_named(model, key)
        fields[key if name in given or name in fields else name] = value
    return fields


def checked(model: type[_Model], given: object, what: str, code: str = "bad_row") -> _Model:
    """The refusal names the key, and never repeats a value, which may be a secret."""
    if isinstance(given, Refused):
        raise given
    if not isinstance(given, dict):
        raise Refused(f"{what} must be a JSON object", "check that the file has the format that you named", code)
    try:
        return model.model_validate(_respelled(model, given))
    except ValidationError as error:
        problem = error.errors()[0]
    key = str(problem["loc"][0]) if problem["loc"] else ""
    if problem["type"] == "extra_forbidden":
        known = list(model.model_fields)
        guesses = get_close_matches(key.lower(), known, 1)
        hint = f"did you mean {guesses[0]}?" if guesses else "use " + ", ".join(known)
        raise Refused(f"{what} has the unknown key {excerpt(key)}", hint, code)
    if problem["type"] == "missing":
        raise Refused(f"{what} lacks its {excerpt(key)}", "add it", code)
    raise Refused(f"{what} has a wrong {excerpt(key)}: {problem['msg'].lower()}", "correct it", code)
