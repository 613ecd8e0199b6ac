"""Numbers that say how many: a limit on results, or a budget of tokens."""

import sys

from pail.format.errors import Refused


def check_count(given: object, name: str, *, least: int = 0) -> None:
    if not isinstance(given, int) or isinstance(given, bool) or given < least:
        raise Refused(f"the {name} is too small or not a whole number", f"give {least} or more", f"bad_{name}")
    if given > sys.maxsize:
        raise Refused(f"the {name} is too large", "give one of at most 18 digits", f"bad_{name}")
