"""The baseline for a batch: `python sqlite_load.py FACTS DATABASE` loads an indexed table and FTS5."""

import sqlite3
import sys

import orjson


def main(facts: str, path: str) -> None:
    database = sqlite3.connect(path)
    database.executescript(
        """
        create table facts (subject text, predicate text, value);
        create index by_subject on facts (subject, predicate);
        create index by_value on facts (predicate, value);
        create virtual table words using fts5(subject, predicate, value, content=facts, tokenize=porter);
        """
    )
    with database, open(facts, "rb") as lines:
        database.executemany("insert into facts values (:subject, :predicate, :value)", map(orjson.loads, lines))
        database.execute("insert into words (words) values ('rebuild')")
    database.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
