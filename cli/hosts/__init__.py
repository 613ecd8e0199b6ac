"""The programs that run agents: adding Pail to their settings, and answering their hooks."""
