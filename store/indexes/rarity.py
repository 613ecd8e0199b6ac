"""How much a word counts for being rare."""

from math import log

# Rarity is judged as if the store had this many more documents. In a store of three, no word is rare.
UNSEEN_DOCUMENTS = 30


def idf(holders: int, documents: int) -> float:
    """BM25's weight for a word that this many of the documents hold."""
    return log(1 + (max(0, documents - holders) + 0.5) / (holders + 0.5))


def rarity(holders: int, documents: int) -> float:
    return idf(holders, documents + UNSEEN_DOCUMENTS)
