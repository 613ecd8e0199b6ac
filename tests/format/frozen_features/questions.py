"""What the frozen store was asked when it was made, and is asked again by every later version."""

NOW = "2026-12-20T00:00:00.000000Z"
# The versions of the file that it followed.
NOTES = (
    "- Tests run with pytest\n- Builds use make\n- Docs are in English\n",
    "- Tests run with pytest and xdist\n- Docs are in English\n",
    "- Tests run with pytest and xdist\n- Docs are in English\n- Builds use make\n",
)
FIELDS = ("id", "subject", "predicate", "value", "status", "since", "before")


def rows(beliefs):
    return [[getattr(belief, field) for field in FIELDS] for belief in beliefs]


def answers(memory, coder):
    waiting = memory.pending_list()
    return {
        "list --ended": rows(memory.list(ended=True)),
        "as of 2024": rows(memory.list(as_of="2024-06-01T00:00:00Z")),
        "as of 2027": rows(memory.list(as_of="2027-07-01T00:00:00Z")),
        "known before the renames": rows(memory.list(known_at="2026-12-03T00:00:00Z")),
        "by the old names": rows(memory.recall(subject="robert", predicate="city")),
        "by a link's old name": rows(memory.recall(predicate="works_at", value="robert")),
        "search": rows(memory.recall("alerts", mode="keyword", limit=1)),
        "pins": rows(memory.pinned() + coder.pinned()),
        "history": [[e.change, e.value, e.ended] for e in memory.history("user", "prefers_editor")],
        "pending": [[one.id, one.proposes, one.subject, one.predicate, one.value] for one in waiting],
        "schema": [one.as_dict() for one in memory.schema() if one.predicate in ("diet", "lives_in")],
        "lint": sorted(finding.code for finding in memory.lint() if finding.severity == "error"),
    }
