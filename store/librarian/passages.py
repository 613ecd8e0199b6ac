"""Cutting a text into the parts that a model is asked about."""

from collections.abc import Iterator

from pail.format.language import sentences as splitting

# With the prompt and the reply, this fits the 4,096 tokens of context that local servers often start with.
MAX_PIECE_CHARS = 3000


def sentences(text: str) -> list[str]:
    """Those that a semicolon joins stay together."""
    spans: list[tuple[int, int]] = []
    for start, end in splitting.sentences(text):
        is_joined = spans and text[spans[-1][1] - 1] in ";；" and "\n" not in text[spans[-1][1] : start]
        spans.append((spans.pop()[0] if is_joined else start, end))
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
