"""From a question to the beliefs that answer it, best first."""
