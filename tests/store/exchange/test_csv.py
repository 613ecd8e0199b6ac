import csv
import io

import pytest

from pail import Refused
from pail.format.spreadsheet import csv_line

HEADER = "subject,predicate,value,observed_at\n"
CLEAN = HEADER + 'ana,lives_in,"Évora, PT",2026-01-15\nana,daily_step_goal,9000,2026-03-04\nbo,height,1.75,2026-03-25\n'
EXPECTED = [
    ("ana", "daily_step_goal", 9000, "2026-03-04"),
    ("ana", "lives_in", "Évora, PT", "2026-01-15"),
    ("bo", "height", 1.75, "2026-03-25"),
]


def resaved(**dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return file.getvalue()


def redated(*dates):
    return CLEAN.replace("2026-01-15", dates[0]).replace("2026-03-04", dates[1]).replace("2026-03-25", dates[2])


SAVED = {
    "clean": CLEAN,
    "tabs, UTF-16": resaved(delimiter="\t").encode("utf-16"),
    "semicolons, decimal comma": resaved(delimiter=";").replace("1.75", "1,75").encode("cp1252"),
    "grouped digits": resaved(delimiter=";").replace("1.75", "1,75").replace("9000", "9.000"),
    "quoted, BOM": resaved(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "old Mac": resaved(lineterminator="\r"),
    "header in words": CLEAN.replace(HEADER, "Subject ,PREDICATE,Value,Observed At\n"),
    "title": "My notes,,,\n,,,\nsep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nbo", "\n\n  \n,,,\nbo") + ",,,\n",
    "spaces": CLEAN.replace(",", ", ").replace(",  PT", ", PT"),
    "last column empty": CLEAN.replace("\n", ",\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "joined": CLEAN.replace("\nbo", f"\n\ufeff{HEADER}bo"),
    "day first": redated("15/01/2026", "04/03/2026", "25.03.26"),
    "month first": redated("1/15/2026", "3/4/2026", "3/25/2026 12:00 AM"),
    "month names": redated("15 Jan 2026", '"Wed, March 4th, 2026"', "25. März 2026"),
    "year first": redated("2026/01/15", "20260304", "2026年3月25日"),
    "counted": redated("46037", "1772582400", "1774396800000"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_means_the_same_however_it_was_saved(memory, load, name):
    assert load(SAVED[name])[:2] == ("csv", 3)
    assert [
        (b.subject, b.predicate, b.value, b.since.removesuffix("T00:00:00.000000Z")) for b in memory.list()
    ] == EXPECTED


@pytest.mark.parametrize(("order", "day"), [("dmy", "2026-04-03"), ("mdy", "2026-03-04")])
def test_an_ambiguous_date_needs_the_flag(memory, load, order, day):
    text = HEADER + "ana,lives_in,Oslo,03/04/2026\n"
    with pytest.raises(Refused, match=r"line 2: .*03/04/2026.* ambiguous.*--date-order"):
        load(text)
    load(text, date_order=order)
    assert memory.recall()[0].since.startswith(day)


def test_dates_in_both_orders_settle_nothing(load):
    with pytest.raises(Refused, match=r"line 3: .*ambiguous"):
        load(redated("15/01/2026", "03/04/2026", "03/25/2026"))


@pytest.mark.parametrize(
    ("month", "names"),
    [
        (1, "January Jänner janv. enero janeiro gennaio januari"),
        (2, "Feb Februar févr. fevrier febrero fevereiro febbraio"),
        (3, "March März Mrz mars marzo março maart mrt"),
        (6, "June Juni juin junio junho giugno"),
        (8, "Aug août agosto augustus"),
        (9, "Sept. septiembre setiembre setembro settembre"),
        (12, "DEC Dezember décembre diciembre dezembro dicembre"),
    ],
)
def test_months_are_read_in_seven_languages(memory, load, month, names):
    load(HEADER + "".join(f"s{n},lives_in,Oslo,5 {name} 2025\n" for n, name in enumerate(names.split())))
    assert [belief.since[:10] for belief in memory.list()] == [f"2025-{month:02}-05"] * len(names.split())


@pytest.mark.parametrize("day", ["5 marraskuuta 2025", "3 junk 2025", "maybe 3, 2025", "3 jui 2025", "3 marхx 2025"])
def test_a_word_that_only_starts_like_a_month_is_refused(load, day):
    with pytest.raises(Refused, match=r"cannot read .* as a date"):
        load(HEADER + f'ana,lives_in,Oslo,"{day}"\n')


@pytest.mark.parametrize("text", ["a;=1", "a\t=1", "a\rb", "a\nb", " a ", 'a"b,c', "a\0b", ""])
def test_a_written_cell_is_one_cell_under_any_separator(text):
    assert list(csv.reader(io.StringIO(csv_line([text, 1]), newline=""))) == [[text, "1"]]
    assert csv_line([text]).startswith('"') or text == "a\0b"


def test_a_short_year_may_come_first(load):
    with pytest.raises(Refused, match="the year may come first"):
        load(HEADER + "ana,lives_in,Oslo,26-01-15\n")


def test_times_keep_their_zone(memory, load):
    load(HEADER + "ana,lives_in,Oslo,15 Jan 2026 1:30 pm +0100\n")
    assert memory.recall()[0].since == "2026-01-15T12:30:00.000000Z"


def test_a_date_value_is_stored_as_iso(memory, load, facts):
    memory.schema_set("born", type="date")
    load("subject,predicate,value\nana,born,31.01.1990\nana,code,31.01.1990\n")
    assert facts() == [("ana", "born", "1990-01-31"), ("ana", "code", "31.01.1990")]


@pytest.mark.parametrize(("cell", "point", "comma"), [("9,000", 9000, 9), ("9.000", 9, 9000), ("1,250", 1250, 1.25)])
@pytest.mark.parametrize("separator", ",;")
def test_an_ambiguous_number_needs_the_flag(memory, load, separator, cell, point, comma):
    text = f'subject,predicate,value\nana,daily_step_goal,"{cell.replace(",", "!")}"\n'.replace(",", separator)
    text = text.replace("!", ",")
    with pytest.raises(Refused, match=r"ambiguous.*--decimal"):
        load(text)
    for decimal, value in (("point", point), ("comma", comma)):
        load(text, decimal=decimal)
        assert memory.recall()[0].value == value


def test_text_that_only_looks_like_a_number_stays_text(load, facts):
    load(
        "subject;predicate;value\na;p;007\nb;p;3.10\nc;p;1,2,3\nd;p;9000\ne;lives_in;2,5\nf;p;192.168.100.200\ng;p;2,5"
    )
    assert [value for _, _, value in facts()] == ["007", "3.10", "1,2,3", 9000, "2,5", "192.168.100.200", 2.5]


def test_a_version_says_nothing_of_the_decimal_mark(load):
    with pytest.raises(Refused, match="ambiguous"):
        load("subject;predicate;value\nana;python;3.11\nana;daily_step_goal;1,250\n")


def test_a_title_is_no_header_of_notes(load, facts):
    load("Memory,\nsubject,note\nana,Tall\n")
    assert load("# Memory\n\nShort, they say\n").format == "markdown"
    assert facts() == [("ana", "note", "Tall"), ("user", "note", "Short, they say")]


def test_other_columns_are_kept(memory, load, warnings):
    load("id,user_id,agent_id,memory,source,Mood,confidence\n7,ana,shared,Likes tea,email,glad,80%\n")
    (belief,) = memory.recall()
    assert (belief.subject, belief.predicate, belief.value, belief.confidence) == ("ana", "note", "Likes tea", 0.8)
    assert belief.meta == {"id": "7", "source": "email", "Mood": "glad"}
    assert "Mood" in warnings[0]


def test_every_bad_row_is_named_and_nothing_is_stored(load, facts, warnings):
    rows = [
        'a,p,"two\nlines",',
        "b,daily_step_goal,many,",
        "c,p,1,5,2026-01-01",
        "d,p,x,31/02/2026",
        ",p,x,",
        "e,p,#REF!,",
    ]
    text = HEADER + "\n".join(rows) + '\nf,p,"open\n'
    with pytest.raises(Refused) as refusal:
        load(text)
    assert [n for n in range(1, 11) if f"line {n}:" in refusal.value.message] == [4, 5, 6, 7, 8, 9]
    assert facts() == []
    assert load(text, skip_bad=True).skipped == 6
    assert facts() == [("a", "p", "two\nlines")]
    assert sum("skipped line" in warning for warning in warnings) == 6


@pytest.mark.parametrize(
    ("header", "cause"), [("name,city", "no header"), ("subject,predicate,value,Value", "two columns")]
)
def test_an_unclear_header_is_refused(load, header, cause):
    with pytest.raises(Refused, match=cause):
        load(header + "\na,b\n", format="csv")


def test_a_formula_is_text_in_the_export_and_comes_back(memory, other, tmp_path):
    values = ["=1+1", "+cmd", "-2", "@SUM(A1)", "\t=1", "'=1", " =1"]
    for value in values:
        memory.remember("=ana", "likes", value, kind="@kind", id=f"={len(value)}{value[0]}.")
    memory.export(tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").open(newline="")))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "-", "@"))]
    other.import_(tmp_path / "out.csv")
    assert other.recall() == memory.recall()
