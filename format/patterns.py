"""Regular expressions that are compiled on first use. One with a wide range of characters takes milliseconds."""

import re
from collections.abc import Callable
from functools import cache, partial


def on_demand(pattern: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    return cache(partial(re.compile, pattern, flags))
