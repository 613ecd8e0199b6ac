import io
import json
import subprocess
import sys

import pytest
import zstandard

from pail import Refused
from pail.format.records import MAX_LINE_BYTES
from pail.store.exchange.json_stream import Document, json_rows
from pail.store.system import decoding

TEXT = "Luë paid 5 € for “São João”\nsecond line\n"


def blocks(data, size=decoding.BLOCK_BYTES, warn=lambda message: None, encoding=None):
    return decoding.utf8_blocks((data[at : at + size] for at in range(0, len(data), size)), "file", warn, encoding)


@pytest.mark.parametrize("size", [5, 7, 1000])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_every_way_to_save_gives_the_same_text(encoding, ending, size):
    data = TEXT.replace("\n", ending).encode(encoding)
    assert decoding.text_of(blocks(data, size), "file") == TEXT
    assert [line.decode() for line in decoding.lines_of(blocks(data, size))] == [
        line + ending for line in TEXT.splitlines()
    ]


@pytest.mark.parametrize("text", ["L’Haÿ-les-Roses", "café", "Tromsø", "Größe 5 m²", "£5", "¿Qué?", "Þórður Ægisson"])
@pytest.mark.parametrize("lines_before", [0, 100_000])
def test_western_text_is_read_however_late_it_comes(text, lines_before):
    text = "plain\n" * lines_before + text
    assert decoding.text_of(blocks(text.encode("cp1252")), "file") == text


def test_utf8_and_iso_dates_load_no_library():
    program = """
import sys
from pail.store.exchange.cells import Dates
from pail.store.system.decoding import utf8_blocks
list(utf8_blocks(["é".encode()], "file", print)), Dates(None, print).time("2026-03-01")
print({"chardet", "babel"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("filler", [b"x", b"x ", "é".encode()])
def test_a_huge_line_is_refused_at_the_limit(filler):
    sizes = []
    chunk = filler * (decoding.BLOCK_BYTES // len(filler))
    chunks = (sizes.append(len(part)) or part for part in [b'{}\n{"text":"', *[chunk] * 160, b'"}\n'])
    with pytest.raises(Refused, match="line 2 is over 16 MiB"):
        list(json_rows(decoding.utf8_blocks(chunks, "file", print)))
    assert sum(sizes) <= MAX_LINE_BYTES + 2 * decoding.BLOCK_BYTES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café\nnaïve\n", "cp1252"),
        ("Привет мир", "cp1251"),
        ("大阪で会議", "cp932"),
        ("使用缓存", "gb18030"),
        ("서울에서", "cp949"),
        ("Mieszkam w Krakowie i lubię żółty ser", "cp1250"),
        ("Bydlím v Brně a mám rád čaj", "cp1250"),
        ("İstanbul'da yaşıyorum ve çayı çok seviyorum", "cp1254"),
        ("Μένω στην Αθήνα", "cp1253"),
        ("Я живу в Москве и люблю чай", "koi8-r"),
    ],
)
def test_a_code_page_is_a_guess_that_is_named(text, encoding):
    warnings = []
    assert decoding.text_of(blocks(text.encode(encoding), warn=warnings.append), "file") == text
    assert len(warnings) == 1 and f"read as {encoding}" in warnings[0]


@pytest.mark.parametrize(("text", "encoding"), [("café", "mac-roman"), ("Wrocław", "cp1250")])
def test_another_code_page_gets_a_warning_until_it_is_named(text, encoding):
    warnings = []
    list(blocks(text.encode(encoding), warn=warnings.append))
    assert decoding.text_of(blocks(text.encode(encoding), warn=warnings.append, encoding=encoding), "file") == text
    assert len(warnings) == 1 and "--encoding" in warnings[0]


@pytest.mark.parametrize("encoding", [None, "cp1251"])
def test_an_endless_stream_of_no_text_is_refused_at_its_first_block(memory, encoding):
    class Zeros(io.BytesIO):
        def read(self, size):
            assert not self.tell(), "it read on"
            self.seek(size)
            return bytes(size)

    with pytest.raises(Refused, match="stdin is not text"):
        memory.import_(Zeros(), encoding=encoding)


@pytest.mark.parametrize("encoding", ["no-such", "base64", "a\0b"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(Refused, match="unknown encoding"):
        list(blocks(b"text", encoding=encoding))


@pytest.mark.parametrize(("data", "cause"), [(b"PK\3\4rest", "workbook"), ("ab".encode("utf-16")[:-1], "cut short")])
def test_what_is_no_text_is_named(data, cause):
    with pytest.raises(Refused, match=cause):
        list(blocks(data))


def test_a_small_compressed_file_is_not_taken_for_utf16():
    with pytest.raises(Refused, match="not text"):
        list(blocks(zstandard.compress(b'{"text":"a"}\n')))


def test_damage_in_a_utf8_file_spoils_only_its_own_line():
    rows = dict(json_rows(blocks('"é"\n"ü'.encode() + b'\xff"\n"ok"\n')))
    assert (rows[1], rows[3]) == ("é", "ok") and isinstance(rows[2], Refused)


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1}\n\n  \n{"a":2}',
        '```json\n{"a":1}\n{"a":2}\n```\n',
        '\ufeff{"a":1}\n\ufeff{"a":2}\n',
        '[{"a":1},{"a":2}]',
        '{\n "a": 1\n}\n{\n "a": 2\n}\n',
    ],
)
def test_json_rows_come_in_any_layout(text):
    assert [row for _, row in json_rows(blocks(text.encode()))] == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_is_read_a_row_at_a_time(indent):
    rows = [{"n": 10**25 if n == 0 else n, "text": "é, " * 30} for n in range(20_000)]
    read = []
    chunks = blocks(json.dumps({"count": 12345, "results": rows, "next": None}, indent=indent).encode())
    found = Document(read.append(block) or block for block in chunks).rows(["results"])
    assert next(found)[2]["n"] == str(10**25) and len(read) == 1
    assert [row for _, _, row in found] == [*rows[1:], {"count": 12345, "results": [], "next": None}]


@pytest.mark.parametrize(("text", "cause"), [('[\n{"a":1},\n', "line 3"), ('[{"a":1,"a":2}]', "stands twice")])
def test_a_broken_document_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        list(json_rows(blocks(text.encode())))


def test_a_word_that_two_code_pages_read_differently_is_shown_in_both():
    warnings = []
    list(blocks("subject,predicate,value\nana,lives_in,Łódź\n".encode("cp1250"), warn=warnings.append))
    assert "cp1252 reads '£ódŸ' where cp1250 reads 'Łódź'" in warnings[0]
