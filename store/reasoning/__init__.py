"""Rules at work on a store: answers, proofs and what-if questions."""
