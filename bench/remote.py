"""The speed benchmark's rows for a bucket: MinIO on loopback, with requests and round trips counted by a proxy."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from bench.people import name_of
from bench.stores import Setting
from bench.timing import FLOOR, Row, cost_row, in_turn, pail, run
from pail.store.system.cache import cache_root
from tests.buckets import S3Server, running_s3_server
from tests.proxy import proxy_to, round_trips

FACTS, WAL_FILES = 50_000, 20


def _rows(setting: Setting, server: S3Server, client: str) -> Iterator[Row]:
    url, direct = f"s3://{server.bucket}/{client}", {**server.environment(), "PAIL_S3_CLIENT": client}
    pail(setting.stores.plain(FACTS), "sync", url, "--create", "--push", env=direct)
    for number in range(WAL_FILES):
        pail(url, "remember", f"visitor {number}", "lives_in", "Bergen", env=direct)
    who, empty = name_of(FACTS // 9), partial(shutil.rmtree, Path(cache_root(), "stores"), ignore_errors=True)
    exact, write = ("recall", "-s", who, "-p", "lives_in"), ("remember", who, "lives_in", "Oslo")
    # A count above the usual one is taken again more slowly, since a stall of the machine adds to it.
    cases = [
        ("exact `recall`, empty cache", exact, empty, 4),
        ("keyword `recall`, empty cache", ("recall", "vegan Oslo", "--mode", "keyword"), empty, 6),
        ("`brief`, empty cache", ("brief",), empty, 7),
        ("`remember`, warm cache", write, lambda: pail(url, *write, env=direct), 3),
    ]
    with proxy_to(server.endpoint) as proxy:
        counted = partial(pail, url, env={**direct, "AWS_ENDPOINT_URL": proxy.endpoint})
        for what, command, prepare, usual in cases:
            requests = proxy.in_round_trips(partial(counted, *command), prepare, usual)
            kib = sum(request.received_bytes for request in requests) / 1024
            counts = f"{round_trips(requests)} round trips, {len(requests)} requests, {kib:,.0f} KiB"
            yield Row(f"bucket, {client}: {what}", beside=counts)
    floor, warm = in_turn({0: lambda _: run(FLOOR), 1: lambda _: pail(url, *exact, env=direct)}, 7).values()
    yield cost_row(f"bucket, {client}: exact `recall`, warm cache", warm, floor.seconds)


def bucket(setting: Setting) -> Iterator[Row]:
    if not shutil.which("minio"):
        yield Row("a bucket", beside="not run: minio is not on PATH")
        return
    with tempfile.TemporaryDirectory(dir=setting.stores.work) as folder, running_s3_server(Path(folder)) as server:
        for client in filter(find_spec, ("obstore", "s3fs")):
            yield from _rows(setting, server, client)
