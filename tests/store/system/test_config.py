import tomllib
from pathlib import Path

import pytest

from pail.format.errors import Refused
from pail.store.system.config import PROJECTS_ON, config_path, user_config


def saved(data):
    path = Path(config_path())
    path.parent.mkdir(parents=True)
    path.write_bytes(data)


def test_without_a_file_there_are_no_settings():
    assert user_config() == {}


@pytest.mark.parametrize(
    "data", [PROJECTS_ON.encode(), b"projects=true", b"\xef\xbb\xbf# mine\r\nprojects = true # on\r\n\r\n"]
)
def test_the_file_is_read_however_an_editor_saved_it(data):
    saved(data)
    assert user_config() == tomllib.loads(PROJECTS_ON) == {"projects": True}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# mine\nprojects = yes\n", "line 2"),
        (b'projects = "false"\n', "neither true nor false"),
        (PROJECTS_ON.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_malformed_file_is_named_with_its_fault(data, cause):
    saved(data)
    with pytest.raises(Refused, match=cause) as caught:
        user_config()
    assert caught.value.code == "bad_config"
    assert config_path() in caught.value.message
