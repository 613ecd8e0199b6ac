"""The librarian: a language model proposes, the store checks, and the fold decides."""
