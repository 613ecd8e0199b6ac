"""Text inside markdown, where it must show as it is and do nothing."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>~|$^]|&(?=#?\w+;)|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|=(?==)|%(?=%)")


def without_markup(text: str) -> str:
    """Within a line. What would start a block or end the line is the caller's to escape."""
    return _MARKUP.sub(r"\\\g<0>", text)
