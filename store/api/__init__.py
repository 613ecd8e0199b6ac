"""The parts of `Memory`, by subject. They hold signatures and docs only, and import their work when called."""
