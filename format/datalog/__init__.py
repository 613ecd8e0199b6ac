"""Datalog over beliefs: its syntax, its checks, goal-directed evaluation and proofs. docs/rules.md is the manual."""
