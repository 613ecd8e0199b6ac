"""The folders where a user keeps data, settings and caches."""

import os


def xdg_folder(variable: str, default: str) -> str:
    """For a user with no home folder, a path that can be neither read nor made."""
    return known_folder(variable, default) or os.devnull


def known_folder(variable: str, default: str) -> str | None:
    """None if neither the variable nor a home folder says where. A relative path would follow the working folder."""
    return next(filter(os.path.isabs, (os.environ.get(variable, ""), os.path.expanduser(default))), None)
