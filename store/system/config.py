"""The user's config file, $XDG_CONFIG_HOME/pail/config.toml. Without one, every setting has its default."""

import os
from collections.abc import Mapping
from typing import Any

from pail.format.errors import Refused
from pail.store.system.folders import xdg_folder

# Other names are let through, since a later release may have written them.
_SWITCHES = ("projects",)
# All that `pail setup` writes. Knowing it saves most users the import of tomllib, a tenth of a quick command.
PROJECTS_ON = "projects = true\n"


def config_path() -> str:
    return os.path.join(xdg_folder("XDG_CONFIG_HOME", "~/.config"), "pail", "config.toml")


def user_config() -> Mapping[str, Any]:
    """The settings, read afresh. Raises `Refused` if the file is malformed, and `OSError` if it cannot be read."""
    path = config_path()
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    if data == PROJECTS_ON.encode():
        return {"projects": True}
    import tomllib

    try:
        settings = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text", "save it as UTF-8", "bad_config", path=path) from None
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{path} is not valid TOML: {error}", "correct the file", "bad_config", path=path) from None
    for name in _SWITCHES:
        if not isinstance(settings.get(name, False), bool):
            hint = f"write {name} = true or {name} = false, without quotes"
            raise Refused(f"{name} in {path} is neither true nor false", hint, "bad_config", path=path)
    return settings
