"""Past conversations: each is a thread, and what the person and the assistant said are its turns."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pail.format.errors import Refused, Remedy
from pail.format.hashing import hex_digest
from pail.format.records import ASSISTANT, DEFAULT_SUBJECT, NOTE, Record
from pail.format.schema import Schema
from pail.format.secrets import BLANK, blank_secrets
from pail.format.turns import outside_injected_tags, shortened, turn_record
from pail.store.exchange.cells import Dates
from pail.store.exchange.forks import FORKED_FROM, Chat
from pail.store.exchange.formats.chat_files import ChatFile, CutShort, files_of, reader_for, rows_of
from pail.store.exchange.formats.chat_shapes import Conversation, Message
from pail.store.exchange.source import Item, Place, Source, meta_of

MAX_TITLE_CHARS = 300
MAX_NAMES_IN_WARNING = 5
MIN_OPENING_WORDS = 3  # A shorter first turn, such as "hi", opens many conversations.


def read(source: Source, schema: Schema) -> Iterator[Item]:
    others, blanked = [], 0
    for count, file in enumerate(files_of(source), 1):
        source.progress("reading conversations", count, 0)
        reading = _Reading(source, file)
        try:
            yield from reading.items()
        except Refused as error:
            if not reading.is_one_of_many:
                raise
            yield Item(file.name, error)
        others += [file.name] if reading.is_other else []
        blanked += reading.blanked
    if others:
        named = ", ".join(others[:MAX_NAMES_IN_WARNING]) + (", ..." if len(others) > MAX_NAMES_IN_WARNING else "")
        source.warn(f"files that hold no conversation are left out ({len(others):,}): {named}")
    if blanked:
        source.warn(f"turns in which a credential was blanked: {blanked:,}")


class _Reading:
    def __init__(self, source: Source, file: ChatFile) -> None:
        self._source, self._file = source, file
        self._dates = Dates(source.date_order, source.warn_once)
        self._bad_lines: list[Item] = []
        self.is_one_of_many = source.is_folder or source.is_zip
        self.is_other, self.blanked = False, 0

    def _place(self, line: int) -> Place:
        return f"{self._file.name} line {line}" if self.is_one_of_many else line

    def _good_rows(self) -> Iterator[tuple[int, Any]]:
        for line, row in rows_of(self._file):
            if isinstance(row, CutShort):
                self._source.warn(f"the last line of {self._file.name} is cut short, and is left out")
            elif isinstance(row, Refused):
                self._bad_lines.append(Item(self._place(line), row))
            else:
                yield line, row

    def items(self) -> Iterator[Item]:
        reader = reader_for(self._file)
        if reader is None:
            self.is_other = True
            if not self.is_one_of_many:
                raise Refused(f"{self._file.name} holds no conversation", Remedy("leave out {from}"), "unknown_format")
            return
        for conversation in reader(self._good_rows()):
            yield from list(self._turns(conversation))  # Its chat is whole before its first turn is looked up.
        yield from self._bad_lines

    def _turns(self, conversation: Conversation) -> Iterator[Item]:
        thread = _valid(conversation.id) if conversation.id else _thread_from_opening(conversation.messages)
        title = blank_secrets(_valid(conversation.title))[:MAX_TITLE_CHARS] if conversation.title else None
        time = conversation.started
        held_in = conversation.held_in if isinstance(conversation.held_in, str) else None
        chat = Chat(thread, conversation.forked_from)
        meta = meta_of({"title": title, FORKED_FROM: next(iter(chat.forked_from), None)})
        said = ((one, turn) for one in conversation.messages if (turn := turn_record(thread, one.role, one.text)))
        for _, group in groupby(said, key=lambda pair: pair[1]["subject"] == ASSISTANT or pair[0].is_answer):
            run = list(group)
            # A hook may be given all the messages of one reply as one text.
            parts = [one.text for one, turn in run if turn["subject"] == ASSISTANT]
            whole = turn_record(thread, ASSISTANT, "\n".join(parts)) if len(parts) > 1 else None
            for message, turn in run:
                time, place = message.time or time, self._place(message.line)
                try:
                    turn |= {"observed_at": self._dates.time(time or None), "meta": meta}
                except Refused as error:
                    yield Item(place, error)
                    continue
                self.blanked += BLANK in turn["value"]
                chat.dated_turns += [turn] if message.time and conversation.can_fork else []
                wordings = _wordings(message, turn, None if message.is_answer else whole)
                yield Item(
                    place, turn, formerly=self._as_agnt_note(message), chat=chat, wordings=wordings, held_in=held_in
                )

    def _as_agnt_note(self, message: Message) -> Record | None:
        """The first release took a plain list of messages for AGNT's memories."""
        if message.row is None:
            return None
        row = message.row
        try:
            time = self._dates.time(row.get("created_at") or row.get("createdAt"), utc=True)
        except Refused:
            return None
        subject = str(row.get("user_id") or DEFAULT_SUBJECT)
        return {"subject": subject, "predicate": NOTE, "value": message.text, "observed_at": time}


def _wordings(message: Message, turn: Record, whole_reply: Record | None) -> tuple[str, ...]:
    """Earlier releases knew fewer wrappers and credentials, and so stored more of a text."""
    former = _valid("".join(outside_injected_tags(message.former_text or message.text))).strip()
    now = (one["value"].partition(": ")[2] for one in (turn, whole_reply) if one)
    return tuple({*now, shortened(former), shortened(_valid(message.text).strip())})


def _valid(name: object) -> str:
    return str(name).encode(errors="replace").decode()


def _thread_from_opening(messages: list[Message]) -> str:
    """A conversation without an id is known by how it starts, which a longer copy under any name shares."""
    turns = (turn for message in messages if (turn := turn_record("", message.role, message.text)))
    opening = [next(turns, None)]
    if opening[0] and len(opening[0]["value"].partition(": ")[2].split()) < MIN_OPENING_WORDS:
        opening.append(next(turns, None))
    return "chat-" + hex_digest(*(turn["id"] for turn in opening if turn), size_bytes=6)
