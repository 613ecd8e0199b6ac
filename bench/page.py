"""The HTML export: how long a page takes to open and to search, and what exporting a large store costs.

Run `python -m bench.page WORK`. The stores are made once in the folder WORK, as for `bench.speed`.
"""

import argparse
import resource
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.people import facts, name_of
from bench.stores import Draft, Stores
from bench.timing import PAIL, compile_pail, run
from tests.browser import DESKTOP, chromium

ROUNDS = 5
_DRAWN_MS = "performance.getEntriesByName('drawn')[0]?.startTime"
# Reading a height makes the browser lay the page out, so that is counted.
_SEARCH_MS = """() => {
  const box = document.getElementById("search"), started = performance.now();
  box.value = "oslo";
  box.dispatchEvent(new Event("input"));
  return document.body.offsetHeight && performance.now() - started;
}"""


def mixed(count: int) -> Iterator[Draft]:
    """`count` current beliefs: four fifths are facts, of which a fifth were corrected, and the rest are notes."""
    yield from facts(count - count // 5, corrected_share=0.2)
    for number in range(count // 5):
        yield {"subject": name_of(number // 4), "text": f"Note {number}: met {name_of(number)} for coffee. " * 5}


def export(store: Path, file: Path) -> str:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = run([PAIL, "export", file], {"PAIL_STORE": str(store)})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return (
        f"{cost.seconds:.1f} s ({cpu_s:.1f} s of CPU), {cost.mib:.0f} MiB, a file of {file.stat().st_size / 1e6:.1f} MB"
    )


def opening(file: Path) -> str:
    """From the start of navigation to the first frame with content, each time in a new tab."""
    drawn_ms, cpu_ms, search_ms = [], [], []
    with chromium() as browser:
        for _ in range(ROUNDS):
            page = browser.new_page(**DESKTOP)
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(file.as_uri())
            while not (drawn := page.evaluate(_DRAWN_MS)):
                page.wait_for_timeout(20)
            metrics = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
            drawn_ms.append(drawn)
            cpu_ms.append(1000 * metrics["TaskDuration"])
            search_ms.append(page.evaluate(_SEARCH_MS))
            page.close()
    return (
        f"{median(drawn_ms):.0f} ms ({median(cpu_ms):.0f} ms of main-thread CPU), "
        f"first search {median(search_ms):.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--large", type=int, default=1_000_000, help="facts in the large store")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    stores, file = Stores(work), work / "page.html"
    compile_pail()
    for title, store in (
        ("10,000 beliefs", stores.made("page-10000", mixed(10_000))),
        (f"{arguments.large:,} facts", stores.plain(arguments.large)),
    ):
        print(f"{title}: export {export(store, file)}; opens in {opening(file)}", flush=True)


if __name__ == "__main__":
    main()
