"""The files that keep the text of refused edits. They lie in one folder, so that a purge can reach them."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pail.format.erasure import Erasures
from pail.format.errors import Refused
from pail.format.language.words import names
from pail.format.times import Time
from pail.store.exchange.edit_list import Entry
from pail.store.system import cache, decoding

_STATE = "# Leave this line for `pail edit --resume`: "


class Shown(NamedTuple):
    id: str
    entry: Entry
    store: str | None = None


class Session(NamedTuple):
    """What an edited text is compared with."""

    location: str  # Of the store.
    agent: str
    began_at: Time
    subject: str | None
    shown: list[Shown]
    told: list[str]  # The ids of beliefs that came or went meanwhile, of which the person has been told.


def keep(session: Session, text: str, earlier: str | None) -> str:
    folder = cache.kept_edits_folder()
    with suppress(OSError):
        cache.make_private(folder)
    # Without a cache, the text still must not be lost.
    handle, path = tempfile.mkstemp(".txt", "pail-edit-", folder if os.access(folder, os.W_OK) else None)
    with open(handle, "wb") as file:
        file.write(f"{text.rstrip()}\n{_STATE}{json.dumps(session)}\n".encode(errors="replace"))
    if earlier is not None:
        with suppress(OSError):
            os.replace(path, earlier)
            return earlier
    return path


def read(path: str) -> tuple[Session, str]:
    whole = b"".join(decoding.read_blocks(path, lambda message: None)).decode(errors="replace")
    before, _, rest = whole.rpartition(_STATE)
    state, _, after = rest.partition("\n")
    try:
        location, agent, began_at, subject, shown, told = json.loads(state)
        shown = [Shown(one, Entry(*entry), *store) for one, entry, *store in shown]
        return Session(location, agent, began_at, subject, shown, list(told)), before + after
    except (ValueError, TypeError):
        raise Refused(f"{path} is not a kept edit", "give the file that `pail edit` named", "bad_file") from None


def holding_purged(erasures: Sequence[Erasures], texts: Sequence[str]) -> Iterator[str]:
    """The kept edits that say one of the texts, or that list what was purged since they began."""
    for name in cache.names_in(folder := cache.kept_edits_folder()):
        with suppress(Refused):
            session, text = read(path := os.path.join(folder, name))
            listed = [{"id": one.id, "agent": session.agent, **one.entry._asdict()} for one in session.shown]
            said = [text, *(f"{one['subject']}\n{one['value']}" for one in listed)]
            is_purged = any(each.cutoff(one) > session.began_at for each in erasures for one in listed)
            if is_purged or any(names(one, purged) for purged in texts for one in said):
                yield path
