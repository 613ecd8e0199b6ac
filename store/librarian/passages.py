"""Cutting a text into the parts that a model is asked about."""

from collections.abc import Iterator

from pail.store.writing.clauses import clauses

# With the prompt and the reply, this fits the 4,096 tokens of context that local servers often start with.
MAX_PIECE_CHARS = 3000


def sentences(text: str) -> list[str]:
    """Clauses that a comma, a semicolon or a conjunction joins stay together."""
    spans: list[tuple[int, int]] = []
    for clause in clauses(text):
        gap = text[spans[-1][1] : clause.start] if spans else ""
        start = spans.pop()[0] if gap.strip() and "\n" not in gap else clause.start
        spans.append((start, clause.end))
    return [piece for start, end in spans for piece in pieces(text[start:end])]


def pieces(text: str) -> Iterator[str]:
    """A long text in parts, cut between paragraphs or sentences where it has any."""
    start = 0
    while start < len(text):
        end = start + MAX_PIECE_CHARS
        if end < len(text):
            cuts = (text.rfind(mark, end - MAX_PIECE_CHARS // 2, end) for mark in ("\n\n", "\n", ". ", "。", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if piece := text[start:end].strip():
            yield piece
        start = end
