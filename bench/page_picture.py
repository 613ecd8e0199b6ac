"""Makes docs/page.png, a screenshot of the HTML export of an invented memory: python -m bench.page_picture"""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pail import Memory
from tests.browser import chromium

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "page.png"
# Days ago, and the fact.
FACTS = [
    (900, "Maya", "lives_in", "Lisbon"),
    (420, "Maya", "lives_in", "Berlin"),
    (120, "Maya", "lives_in", "Oslo"),
    (700, "Maya", "works_at", "Birch Labs"),
    (110, "Maya", "works_at", "Harbor Foods"),
    (600, "Maya", "allergic_to", "peanuts"),
    (500, "Maya", "diet", "vegetarian"),
    (200, "Maya", "dislikes", "running"),
    (12, "Maya", "likes", "running"),
    (100, "Tomas", "works_at", "Harbor Foods"),
    (90, "Tomas", "lives_in", "Bergen"),
    (80, "Tomas", "leads", "Atlas"),
    (60, "Priya", "works_at", "Birch Labs"),
    (45, "Priya", "advises", "Atlas"),
    (75, "Atlas", "uses_technology", "PostgreSQL"),
    (70, "Atlas", "deployment_target", "a rented server"),
    (6, "Atlas", "deployment_target", "Kubernetes"),
]


def invent(memory: Memory) -> None:
    def ago(days: int) -> str:
        return (datetime.now(UTC) - timedelta(days=days)).date().isoformat()

    for predicate in ("leads", "advises"):
        memory.schema_set(predicate, type="ref", cardinality="many")
    ids = {value: memory.remember(who, what, value, at=ago(days)).id for days, who, what, value in FACTS}
    memory.remember("Maya", "timezone", "Europe/Oslo", at=ago(119), because=[ids["Oslo"]], source="agent_inferred")
    memory.remember("Maya", text="Prefers a short written summary to a meeting.", at=ago(30))
    memory.remember("Tomas", "lives_in", "Trondheim", starts=ago(-40))
    memory.remember("Maya", "diet", "vegan", source="agent_inferred", confidence=0.7)
    memory.rules_add("colleagues: colleague(A, B) :- works_at(A, C), works_at(B, C), A != B.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        Memory.init(Path(folder, "store"))
        memory, file = Memory(Path(folder, "store")), Path(folder, "memory.html")
        invent(memory)
        memory.export(file)
        page = browser.new_page(viewport={"width": 1060, "height": 760})
        page.goto(file.as_uri() + "#/subject/Maya")
        page.get_by_role("button", name="details of lives in Oslo").click()
        page.evaluate("document.activeElement.blur()")
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE)
    print(f"{PICTURE}: {PICTURE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
