"""The speed benchmark's rows for search by meaning, and for a process that stays open."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean

from bench.local import question
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.stores import MAX_REAL_VECTORS, somebody
from bench.timing import PAIL, Cost, median_s
from pail import Memory
from pail.store.indexes.embedders import open_embedder
from pail.store.indexes.index_files import VECTORS
from pail.store.indexes.nearest import Scan, SegmentVectors
from pail.store.indexes.settings import DEFAULT_EMBEDDER
from pail.store.indexes.vector_sources import VectorSources

ROUNDING = 1e-6  # The exact scan is by usearch, whose last digits differ from numpy's.


def _vector_recall(store: Path, count: int) -> float:
    """The share of the ten nearest rows that a search's first scan finds. Rows that tie with the tenth count."""
    opened = Memory(store)._store
    embedder = open_embedder(opened, DEFAULT_EMBEDDER)
    sources = VectorSources(opened, embedder.key)
    file = sources.open(
        max((f for f in sources.files.values() if f.name.endswith(VECTORS)), key=lambda f: f.size_bytes).name
    )
    assert file is not None
    vectors, shares = SegmentVectors(file), []
    for query in embedder.embed([question(count, number) for number in range(60)]):
        found, tenth = (
            Scan(vectors, query).nearest(10, 1, None)[0],
            Scan(vectors, query).nearest(10, count, None)[0][-1],
        )
        shares.append(sum(cosine >= tenth[1] - ROUNDING for _, cosine in found) / 10)
    return mean(shares)


def hybrid(setting: Setting) -> Iterator[Row]:
    def ask(store: Path, count: int, number: int) -> Cost:
        return pail(store, "recall", question(count, number))

    stores, sizes = setting.stores, (setting.medium, setting.large)
    paths = {count: stores.in_use(stores.with_vectors(count)) for count in sizes}
    floor_s, costs = against_floor({str(n): partial(ask, path, n) for n, path in paths.items()}, setting.rounds)
    medium, large = (costs[str(count)] for count in sizes)
    kinds = {count: "real" if count <= MAX_REAL_VECTORS else "synthetic" for count in sizes}
    yield process_row(f"hybrid `recall` at {sizes[0]:,}, {kinds[sizes[0]]} vectors", medium, floor_s, 4.6, 150)
    yield ratio_row(
        f"... at {sizes[1]:,}, {kinds[sizes[1]]} vectors, against that", large.seconds / medium.seconds, 1.3
    )
    for count, path in paths.items():
        share = _vector_recall(path, count)
        yield Row(
            f"vector recall@10 against an exact scan, {count:,} {kinds[count]}", f"{share:.3f}", "0.95", share >= 0.95
        )


@contextmanager
def _mcp_server(store: Path) -> Iterator[Callable[..., object]]:
    """A real server, asked over its pipes so that no client library is timed."""
    with subprocess.Popen(
        [PAIL, "mcp", "--typed", "--store", store], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(**message: object) -> None:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, **params: object) -> object:
            send(id=1, method=method, params=params)
            reply = next(reply for reply in map(json.loads, server.stdout) if "id" in reply)
            if "error" in reply or reply["result"].get("isError"):
                raise RuntimeError(reply)
            return reply

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "0"})
        send(method="notifications/initialized")
        yield ask


def staying_open(setting: Setting) -> Iterator[Row]:
    count = setting.medium
    store = setting.stores.in_use(setting.stores.with_vectors(count))
    floor_s, _ = against_floor({}, setting.rounds)
    with _mcp_server(store) as ask:

        def over_mcp(**arguments: object) -> object:
            return ask("tools/call", name="recall", arguments=arguments)

        for host, recall in (("open `Memory`", Memory(store).recall), ("MCP server", over_mcp)):
            exact_s = median_s(lambda n, recall=recall: recall(subject=somebody(count, n * 37), predicate="diet"))
            hybrid_s = median_s(lambda n, recall=recall: recall(query=question(count, n)))
            for name, seconds, most in (("exact read", exact_s, 0.02), ("hybrid `recall`", hybrid_s, 0.5)):
                measured = f"{seconds / floor_s:.3f} F ({seconds * 1000:.1f} ms)"
                yield Row(f"{host} at {count:,}: {name}", measured, f"{most} F", seconds <= most * floor_s)
        ping_s = median_s(lambda _: ask("ping"))
        yield Row("MCP server: a ping, which is the SDK alone", f"{ping_s / floor_s:.3f} F ({ping_s * 1000:.1f} ms)")
