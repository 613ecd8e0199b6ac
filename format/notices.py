"""Warnings that end in a command for the shell."""

from typing import Self


class Notice(str):
    """Reads as the cause and the advice. A front end that has no shell shows only `cause`."""

    cause: str

    def __new__(cls, cause: str, shell_advice: str = "") -> Self:
        notice = super().__new__(cls, f"{cause}; {shell_advice}" if shell_advice else cause)
        notice.cause = cause
        return notice
