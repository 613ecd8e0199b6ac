"""What a repository is known by: its origin, and a random mark that tells this clone from every other."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from pail.format.hashing import hex_digest
from pail.store.system.repository import Repository, read_text

MARK_FILE = "pail-id"
_MARK_CHARS = 32
_ORIGIN = r'(?m)^\s*\[(?i:remote) "origin"\](?:.*\n(?!\s*\[))*?[ \t]*(?i:url)[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))'
_URL = r"(?:([\w+]+)://(?:([^/]*)@)?(\[.*?\]|[^/:]+)(?::(\d*))?(?=/)|(?:([^/@:]*)@)?([^/:]+):(?!//))(.*)"
_USUAL_PORTS = (None, "", "22", "80", "443", "9418")
_IGNORE_CASE = ("github.com", "gitlab.com", "bitbucket.org")
_SAME_HOST = {"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


class Identity(NamedTuple):
    clone: str  # Its mark, or else `unmarked`.
    unmarked: str  # Stands for the mark while git's folder cannot be written, as in a sandbox.
    address: str  # Of the origin, the same for each spelling. Empty if there is none.
    url: str  # As git has it.
    made_ns: int

    @property
    def origin(self) -> str:
        return hashed(self.address)


def hashed(url: str) -> str:
    """A URL may hold a credential, so only this is kept."""
    return hex_digest(ascii(url), size_bytes=8) if url else ""


def identity_of(repository: Repository) -> Identity:
    git_dir, made_ns = repository.git_dir, 0
    with suppress(OSError):
        made_ns = os.stat(os.path.join(git_dir, "description")).st_mtime_ns
    unmarked = hashed(f"{git_dir} {made_ns}")
    address, url = origin_of(repository)
    return Identity(_mark(os.path.join(git_dir, MARK_FILE)) or unmarked, unmarked, address, url, made_ns)


def is_copy_of(repository: Repository, identity: Identity, git_dir: str) -> bool:
    """Whether another clone has the same mark, as after `cp -r`."""
    mark = read_text(os.path.join(git_dir, MARK_FILE))[:_MARK_CHARS]
    return hashed(mark) == identity.clone and not os.path.samefile(git_dir, repository.git_dir)


def origin_of(repository: Repository) -> tuple[str, str]:
    """The address and the URL, or empty ones."""
    found = re.search(_ORIGIN, read_text(os.path.join(repository.git_dir, "config")))
    url = (found[1] or found[2] or "").strip() if found else ""
    return address_of(url, os.path.dirname(repository.git_dir)) if url else "", url


def _mark(path: str) -> str:
    if os.path.islink(path):  # It could point at the mark of a clone that is trusted.
        return ""
    if not (text := read_text(path)):
        # Of several that are added at once, the first counts.
        with suppress(OSError):
            file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644)
            with open(file, "w") as stream:
                stream.write(os.urandom(_MARK_CHARS // 2).hex() + "\n")
        text = read_text(path)
    return hashed(text[:_MARK_CHARS])


def address_of(url: str, folder: str) -> str:
    """Such as github.com/acme/api, or a path. `folder` is where a relative path starts."""
    if not (parts := re.fullmatch(_URL, url)):
        path = os.path.join(folder, os.path.expanduser(url.removeprefix("file://")))
        return os.path.realpath(path).removesuffix("/.git")
    _, user, host, port, short_user, short_host, path = parts.groups()
    host, user = (host or short_host).lower(), user or short_user
    host = _SAME_HOST.get(host, host)
    is_in_home = path.startswith(("~/", "/~/")) or (short_host and not path.startswith("/"))
    path = path.strip("/").removesuffix(".git").rstrip("/")
    if host in _IGNORE_CASE:
        return f"{host}/{path.lower()}"
    if host in ("dev.azure.com", "ssh.dev.azure.com"):
        return "dev.azure.com/" + path.removeprefix("v3/").replace("/_git/", "/").lower()
    if is_in_home and user not in (None, "git"):  # Two users of a server may each have one of that name.
        path = f"~{user}/{path.removeprefix('~/')}"
    return f"{host}{'' if port in _USUAL_PORTS else ':' + port}/{path}"


def spellings(identity: Identity) -> set[str]:
    """Hashes of the usual URLs of its origin. The first release kept only the hash of the URL as it was spelled."""
    host, _, path = identity.address.partition("/")
    as_typed = identity.url.rstrip("/").removesuffix(".git")[-len(path) :]
    paths = {path, as_typed} if as_typed.lower() == path.lower() else {path}
    starts = (f"https://{host}/", f"http://{host}/", f"git@{host}:", f"ssh://git@{host}/", f"git://{host}/")
    urls = (start + one + end for start in (starts if host else ["/"]) for one in paths for end in ("", ".git", "/"))
    return set(map(hashed, (identity.url, *urls))) if identity.address else set()
