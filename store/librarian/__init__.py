"""Typed facts from a text: a language model or the caller proposes, the store checks, and the fold decides."""
