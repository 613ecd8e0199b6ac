"""Links between subjects, and their mends."""
