"""A query's words: how rare each is in the whole store, which documents hold them, and how much."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from itertools import islice

from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.format.values import text_key
from pail.store.indexes import words
from pail.store.indexes.keyword_index import KeywordIndex, open_keywords
from pail.store.indexes.words import rarity
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus, Document, Place
from pail.store.search.query_words import asking_stems, language_of, respellings
from pail.store.search.renamed_index import RenamedIndex, former_words

SAME_AS = "same_as"
MAX_QUERY_WORDS = 64
MIN_PREFIX_CHARS = 3
MIN_INFLECTED_CHARS = 5
MAX_COMPLETIONS = 16
# A word this common is what was meant, and is not taken for the start of another.
MAX_HOLDERS_TO_COMPLETE = 1000
# What counts for less than the word itself in the value.
COMPLETION_WEIGHT = 0.4
INNER_WEIGHT = GUESS_WEIGHT = 0.6  # A part of a camelCase name; what a typo may have meant.
DESCRIPTION_WEIGHT = 0.7
ASKING_WEIGHT = 0.3
MAX_RESPELLED_WORDS = 4
MAX_DAYS = 400
_EXAMPLES = 4
_FIRST_PERSON = frozenset({"i", "my", "me", "we", "our", "user"})
_FILLERS = frozenset({"use", "someon", "someth"})  # Stems that any description may have.
_PLAIN_ENDINGS = ("", "e", "s", "es", "ed", "ing", "ings")
_ENDINGS = ("ments", "ations", "ings", "ness", "ities", "ization")


class Word:
    """One word of the query. `forms` are the stems that count as it, and `predicates` those that it describes."""

    def __init__(self, stem: str, plain: str) -> None:
        self.stem, self.plain = stem, plain
        self.guess: str | None = None  # What it was taken to be a typo for.
        self.forms = {stem: 1.0} | dict.fromkeys(words.other_forms(stem), 1.0)
        self.predicates: dict[str, float] = {}
        self.holders = 0
        self.weight = 0.0


class _RecentIndex:
    """The WAL's documents by their words. It is short, so this is made on the spot."""

    def __init__(self, corpus: Corpus) -> None:
        self.positions: dict[str, list[int]] = {}
        self.documents = 0
        for position, (_, _, stored) in enumerate(corpus.snapshot.recent):
            if (record := corpus.snapshot.of(stored)) and "op" not in record:
                self.documents += 1
                for stem in set(words.stemming().analyze(words.indexed_text(record))):
                    self.positions.setdefault(stem, []).append(position)

    def holders(self, word: str) -> int:
        return len(self.positions.get(word, ()))

    def words_with_prefix(self, prefix: str, limit: int) -> list[str]:
        found = [word for word in self.positions if word.startswith(prefix)]
        return sorted(found, key=lambda word: (-self.holders(word), word))[:limit]


class Keywords:
    def __init__(self, store: Store, corpus: Corpus, query: str) -> None:
        self._corpus = corpus
        self._indexes = _open_indexes(store, corpus)
        derived = corpus.snapshot.derived
        if _RecentIndex not in derived:
            derived[_RecentIndex] = _RecentIndex(corpus)
        self._recent: _RecentIndex = derived[_RecentIndex]
        self._all: list[KeywordIndex | RenamedIndex | _RecentIndex] = [self._recent, *self._indexes.values()]
        self.documents = sum(index.documents for index in self._all)
        self.words: list[Word] = []
        self.aliases: list[str] = []  # Other names of the subjects that the query names.
        self.stems: set[str] = set()  # Stop words too.
        # us-east-1, Fly.io and 3.10 are searched as their parts, and a text that has one whole is lifted.
        self.identifiers = re.findall(r"\b\w+(?:[-./:@_]\w+)+", text_key(query))[:MAX_QUERY_WORDS]
        self.language = language_of(query)
        self._respellings_left = MAX_RESPELLED_WORDS
        self._counts: dict[Place, list[float]] = {}
        self.add(query)
        # parseInvoiceHeader may have been written as parse_invoice_header.
        if parts := words.inner_words(" ".join(self._unheld_names(query))):
            self.add(parts)

    def _unheld_names(self, query: str) -> Iterator[str]:
        unheld = {word.plain for word in self.words if not word.holders}
        return (name for name in re.findall("[A-Za-z]+", query) if name[0].islower() and name.lower() in unheld)

    def add(self, text: str) -> None:
        pairs = words.word_pairs(text)
        self.stems.update(stem for _, stem in pairs)
        # Will, May and IT are words when they are written so, and so is the "us" of us-east-1.
        marked = re.findall(r"(?<=\w )(?:[A-Z]\w+)", text) + self.identifiers
        ignored = (words.STOP_WORDS | {"user"}).difference(words.plain_words(" ".join(marked)))
        ignored |= self.language.stop_words
        # The last character of an unspaced run stands alone only for the index's sake.
        paired = {plain[-1] for plain, _ in pairs if len(plain) == 2 and words.is_unspaced(plain)}
        chosen = {stem: plain for plain, stem in pairs if plain not in ignored and plain not in paired}
        known, asking = {word.stem for word in self.words}, asking_stems(text)
        for stem, plain in list((chosen or {stem: plain for plain, stem in pairs}).items())[:MAX_QUERY_WORDS]:
            if stem not in known:
                self.words.append(word := self._word(stem, plain))
                word.weight *= ASKING_WEIGHT if stem in asking and not word.predicates else 1
        self._counts.clear()

    def holders(self, stem: str) -> int:
        return sum(index.holders(stem) for index in self._all)

    def _word(self, stem: str, plain: str) -> Word:
        word = Word(stem, plain)
        word.holders = sum(map(self.holders, word.forms))
        is_character = len(plain) == 1 and words.is_unspaced(plain)
        if is_character or (
            len(plain) >= MIN_PREFIX_CHARS and word.holders <= MAX_HOLDERS_TO_COMPLETE and not plain.isdigit()
        ):
            found = self.starting(plain, MAX_COMPLETIONS)
            if not word.holders:
                # "deploym" starts no stem, as the stem of "deployment" is shorter.
                cuts = range(max(4, len(plain) - 6), len(plain))
                found.update(plain[:at] for at in cuts if any(ending.startswith(plain[at:]) for ending in _ENDINGS))
                if not self.language.is_english and len(plain) >= MIN_INFLECTED_CHARS:
                    # No stemmer takes off its ending.
                    found.update(self.starting(plain[: max(MIN_INFLECTED_CHARS - 1, len(plain) - 2)], MAX_COMPLETIONS))
            counts = {other: count for other in found - {*word.forms, "user"} if (count := self.holders(other))}
            share = COMPLETION_WEIGHT if word.holders and not is_character else 1.0
            for other in sorted(counts, key=lambda other: (-counts[other], other))[:MAX_COMPLETIONS]:
                word.forms[other] = share
                word.holders += round(share * counts[other])
        self._match_predicates(word)
        if not word.holders and not word.predicates and self._respellings_left:
            self._respellings_left -= 1
            self._respell(word)
        word.holders += sum(self.holders(words.predicate_word(predicate)) for predicate in word.predicates)
        word.weight = rarity(word.holders, self.documents) * (GUESS_WEIGHT if word.guess else 1)
        return word

    def _match_predicates(self, word: Word) -> None:
        plain = word.plain
        for predicate, name, description in self._predicates:
            if any(form in name or (len(plain) > 3 and any(n.startswith(plain) for n in name)) for form in word.forms):
                word.predicates[predicate] = 1.0
            elif not description.isdisjoint(word.forms):
                word.predicates[predicate] = DESCRIPTION_WEIGHT

    def _respell(self, word: Word) -> None:
        guesses = [guess for guess in respellings(word.plain) if guess not in words.STOP_WORDS]
        schema = self._corpus.view.schema
        of_predicates = set(words.plain_words(" ".join(f"{p} {schema[p].description}" for p, _, _ in self._predicates)))
        for guess, stem in zip(guesses, words.stemming().analyze(" ".join(guesses)), strict=True):
            if guess in of_predicates or self._is_written(guess, stem):
                word.guess, word.forms[stem], word.holders = guess, 1.0, self.holders(stem)
                self._match_predicates(word)
                return

    def _is_written(self, guess: str, stem: str) -> bool:
        """Many a string that is no word, such as "forumal", has the stem of one."""
        examples = self.examples(stem) if self.holders(stem) else []
        written = (words.plain_words(" ".join([d.record["subject"], *d.headings, d.text])) for d in examples)
        return bool(examples) and (guess.removeprefix(stem) in _PLAIN_ENDINGS or any(guess in own for own in written))

    def starting(self, prefix: str, limit: int) -> set[str]:
        """The commonest stems with this start: at most `limit` from each index."""
        return {stem for index in self._all for stem in index.words_with_prefix(prefix, limit)}

    def held_among(self, stems: Iterable[str]) -> Iterator[str]:
        return filter(self.holders, stems)

    def examples(self, stem: str) -> list[Document]:
        """A few documents with this stem that these agents can see, whatever the filters."""
        return [
            d
            for place in self._holding(self._unfiltered, {stem: 1.0}, _EXAMPLES)
            if (d := self._unfiltered.document(place))
        ]

    @cached_property
    def _unfiltered(self) -> Corpus:
        corpus = self._corpus
        view = View(corpus.snapshot, corpus.view.now) if corpus.view.as_of or corpus.view.known_at else corpus.view
        return Corpus(view, corpus.agents, Filter({}, view.now), past=True)

    @cached_property
    def _predicates(self) -> list[tuple[str, set[str], set[str]]]:
        """Each predicate in use, with the stems of its name and of its description."""
        corpus = self._corpus
        counts = corpus.snapshot.predicate_counts()
        names = sorted({name for agent in corpus.agents for name in counts.get(agent, ())} - {NOTE, ""})
        return [(n, set(words.stems(n)), set(words.stems(corpus.view.schema[n].description)) - _FILLERS) for n in names]

    def counts(self, document: Document) -> list[float]:
        """How often the document has each word, in its value, its headings and its predicate."""
        counts = self._counts.get(document.place)
        if counts is None:
            stems, predicate = document.stems, document.record["predicate"]
            count = Counter(stems).__getitem__ if len(stems) > 200 else stems.count
            counts = self._counts[document.place] = [
                sum(share * count(form) for form, share in word.forms.items()) + word.predicates.get(predicate, 0.0)
                for word in self.words
            ]
            around = [(1.0, heading) for heading in document.heading_stems] + [(INNER_WEIGHT, document.inner_stems)]
            for weight, held in (each for each in around if each[1]):
                for number, word in enumerate(self.words):
                    counts[number] = max(counts[number], weight * max(word.forms.get(stem, 0.0) for stem in held))
        return counts

    def guesses_in(self, documents: Sequence[Document]) -> dict[str, str]:
        """The words that were taken for typos, if these documents have what they were taken for."""
        return {
            word.plain: word.guess
            for number, word in enumerate(self.words)
            if word.guess and any(self.counts(one)[number] or self.subject_counts(one)[number] for one in documents)
        }

    def subject_counts(self, document: Document) -> list[float]:
        return [max(word.forms.get(stem, 0.0) for stem in document.subject_stems or [""]) for word in self.words]

    def names(self, stems: list[str]) -> bool:
        """Whether the query has every word of a name."""
        return bool(stems) and (self.stems.issuperset(stems) or self._guessed_stems.issuperset(stems))

    @property
    def _guessed_stems(self) -> set[str]:
        return self.stems.union(*(word.forms for word in self.words if word.guess))

    @property
    def is_first_person(self) -> bool:
        return not self.stems.isdisjoint(_FIRST_PERSON)

    def is_about_named(self, document: Document) -> bool:
        """Whether the query names its subject, or a heading above it."""
        return any(map(self.names, (document.subject_stems, *document.heading_stems)))

    def _weights(self) -> dict[str, float]:
        weights: dict[str, float] = {}
        for word in self.words:
            for stem, share in _index_words(word):
                weights[stem] = weights.get(stem, 0.0) + share * word.weight
        return weights

    def propose(self, limit: int, predicate: str | None, *, anywhere: bool = False) -> tuple[list[Document], bool]:
        """Likely matches, and whether there may be more. `anywhere` looks beyond the wanted subject."""
        weights = self._weights()
        # tantivy's BM25 can put a long note behind thousands of short facts, though it alone has a rare word.
        rare = {
            stem: weights[stem] for word in self.words if word.holders <= limit // 8 for stem, _ in _index_words(word)
        }
        required = [] if predicate is None else [[words.predicate_word(predicate)]]
        places: list[Place] = [("", at) for stem in weights for at in self._recent.positions.get(stem, ())]
        best, more = self._best(weights, limit, required, anywhere=anywhere)
        places += best + self._best(rare, limit, required, anywhere=anywhere)[0]
        if self.holders(words.TURN_WORD):
            places += self._best(weights, limit, required, [words.TURN_WORD], anywhere=anywhere)[0]
        return self._documents(places), more

    def _best(
        self,
        weights: dict[str, float],
        limit: int,
        required: Sequence[Sequence[str]],
        excluded: Sequence[str] = (),
        *,
        anywhere: bool = False,
    ) -> tuple[list[Place], bool]:
        """In the segments, and whether there may be more."""
        ranked: list[tuple[float, Place]] = []
        for name, index in self._indexes.items():
            ranges = None if anywhere else self._corpus.ranges(self._corpus.segments[name])
            if ranges != []:
                ranked += [(s, (name, at)) for s, at in index.best(weights, ranges or (), limit, required, excluded)]
        return [place for _, place in sorted(ranked, key=lambda hit: (-hit[0], hit[1]))[:limit]], len(ranked) >= limit

    def _documents(self, places: Iterable[Place]) -> list[Document]:
        return [document for document in map(self._corpus.document, sorted(set(places))) if document]

    def propose_with(self, one_of: Sequence[str], limit: int) -> list[Document]:
        """Notes of the user with `one_of` some stems. The query's words count."""
        required = [one_of, [words.predicate_word(NOTE)], [DEFAULT_SUBJECT]]
        places = self._best(dict.fromkeys(one_of, 1.0) | self._weights(), limit, required)[0]
        return self._documents([*places, *(("", at) for stem in one_of for at in self._recent.positions.get(stem, ()))])

    def propose_of_days(
        self, spans: Sequence[tuple[date, date]], limit: int, one_of: Sequence[str] = ()
    ) -> tuple[list[Document], bool]:
        """Documents of these days, with `one_of` some stems if any are given. The query's words count, and recency."""
        days: set[str] = set()
        for first, last in ([words.day_word(day.isoformat()) for day in span] for span in spans):
            shared = next(first[:size] for size in range(len(first), 0, -1) if last.startswith(first[:size]))
            days.update(day for day in self.starting(shared, 100 * MAX_DAYS) if first <= day <= last)
        latest = sorted(days)[-MAX_DAYS:]
        if not latest:
            return [], False
        weights = {day: 0.01 * (1 + number / len(latest)) for number, day in enumerate(latest)} | self._weights()
        places, more = self._best(weights, limit, [latest, one_of] if one_of else [latest])
        recent = {at for day in latest for at in self._recent.positions.get(day, ())}
        if one_of:
            recent.intersection_update(at for stem in one_of for at in self._recent.positions.get(stem, ()))
        return self._documents([*places, *(("", at) for at in recent)]), more

    def index_words(self, stem: str) -> list[str]:
        """The stem, in other scripts with any ending, and what stands for each predicate that has it in its name."""
        forms = [stem] if stem.isascii() or len(stem) < MIN_INFLECTED_CHARS else self.starting(stem, MAX_COMPLETIONS)
        return [*forms, *(words.predicate_word(predicate) for predicate, name, _ in self._predicates if stem in name)]

    def holding(self, weights: dict[str, float], limit: int) -> list[Place]:
        """The documents with the most of these stems, by weight: at most `limit` from each index."""
        return self._holding(self._corpus, weights, limit)

    def _holding(self, corpus: Corpus, weights: dict[str, float], limit: int) -> list[Place]:
        held: dict[int, float] = {}
        for stem, weight in weights.items():
            for position in self._recent.positions.get(stem, ()):
                held[position] = held.get(position, 0.0) + weight
        ranked = (("", at) for at in sorted(held, key=lambda at: (held[at], at), reverse=True))
        places: list[Place] = list(islice(filter(corpus.document, ranked), limit))
        for name, index in self._indexes.items():
            ranges = corpus.ranges(corpus.segments[name])
            if ranges != []:
                places += [(name, at) for _, at in index.best(weights, ranges or (), limit)]
        return places


def _index_words(word: Word) -> Iterator[tuple[str, float]]:
    yield from word.forms.items()
    yield from ((words.predicate_word(predicate), share) for predicate, share in word.predicates.items())


def _open_indexes(store: Store, corpus: Corpus) -> dict[str, KeywordIndex | RenamedIndex]:
    kept: dict[str, KeywordIndex] = store.resources.get(KeywordIndex, {})
    jobs = {
        name: partial(open_keywords, store.layers[one.layer], one)
        for name, one in corpus.segments.items()
        if name not in kept
    }
    opened = kept | dict(zip(jobs, store.together([*jobs.values()]), strict=True))
    indexes = {name: opened[name] for name in corpus.segments}
    store.resources[KeywordIndex] = indexes
    if not (renames := corpus.snapshot.effective.renames):
        return dict(indexes)
    former = former_words(renames)
    return {name: RenamedIndex(index, former) for name, index in indexes.items()}
