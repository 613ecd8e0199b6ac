"""The speed benchmark's rows for a bucket: MinIO on loopback, with requests and round trips counted by a proxy."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from bench.local import question
from bench.rows import Row, Setting, against_floor, pail, process_row
from bench.stores import WAL_FILES, somebody
from tests.buckets import S3Server, running_s3_server
from tests.proxy import Request, proxy_to, round_trips

ROUND_TRIP_FACTS = 50_000
CLIENTS = [client for client in ("obstore", "s3fs") if find_spec(client)]


def _empty_cache(setting: Setting) -> None:
    shutil.rmtree(setting.stores.work / "cache" / "pail" / "stores", ignore_errors=True)


def _round_trips(setting: Setting, server: S3Server, client: str) -> Iterator[Row]:
    url, direct = f"s3://{server.bucket}/{client}", {**server.environment(), "PAIL_S3_CLIENT": client}
    pail(setting.stores.with_vectors(ROUND_TRIP_FACTS), "sync", url, "--create", "--push", env=direct)
    for number in range(WAL_FILES):
        pail(url, "remember", f"visitor {number}", "lives_in", "Bergen", env=direct)
    who, empty = somebody(ROUND_TRIP_FACTS), partial(_empty_cache, setting)
    write = ("remember", who, "lives_in", "Oslo")
    cases = [
        ("exact `recall`, empty cache", ("recall", "-s", who, "-p", "lives_in"), empty, 7),
        ("`brief`, empty cache", ("brief",), empty, 10),
        ("keyword `recall`, empty cache", ("recall", "vegan Oslo", "--mode", "keyword"), empty, 10),
        ("`remember`, warm cache", write, lambda: pail(url, *write, env=direct), 3),
    ]
    with proxy_to(server.endpoint) as proxy:
        counted = partial(pail, url, env={**direct, "AWS_ENDPOINT_URL": proxy.endpoint})
        for what, command, prepare, target in cases:
            requests = proxy.in_round_trips(partial(counted, *command), prepare, target)
            trips, kib = round_trips(requests), sum(request.received_bytes for request in requests) / 1024
            measured = f"{trips} round trips, {len(requests)} requests, {kib:.0f} KiB"
            yield Row(f"bucket, {client}: {what}", measured, f"{target} round trips", trips <= target)
        # The first has the WAL to merge, and the second the new indexes to check.
        *_, idle = (proxy.during(partial(counted, "compact")) for _ in range(3))
        yield _listings_row(f"bucket, {client}: `compact` with nothing to do", idle)


def _listings_row(what: str, requests: list[Request]) -> Row:
    others = sum(not request.is_listing for request in requests)
    return Row(what, f"{len(requests) - others} listings, {others} other", "listings only", not others)


def bucket_round_trips(setting: Setting) -> Iterator[Row]:
    if not shutil.which("minio"):
        yield Row("round trips to a bucket", "not run: minio is not on PATH")
        return
    with tempfile.TemporaryDirectory(dir=setting.stores.work) as folder, running_s3_server(Path(folder)) as server:
        for client in CLIENTS:
            yield from _round_trips(setting, server, client)


def bucket(setting: Setting) -> Iterator[Row]:
    if not shutil.which("minio"):
        yield Row("a bucket", "not run: minio is not on PATH")
        return
    large = setting.large
    source = setting.stores.with_vectors(large)
    store_bytes = sum(file.stat().st_size for file in source.rglob("*") if file.is_file())
    with tempfile.TemporaryDirectory(dir=setting.stores.work) as folder, running_s3_server(Path(folder)) as server:
        url, direct = f"s3://{server.bucket}/store", {**server.environment(), "PAIL_S3_CLIENT": "s3fs"}
        pail(source, "sync", url, "--create", "--push", env=direct)
        exact = ("recall", "-s", somebody(large), "-p", "lives_in")

        with proxy_to(server.endpoint) as proxy:
            counted = {**direct, "AWS_ENDPOINT_URL": proxy.endpoint}
            _empty_cache(setting)
            cold = proxy.during(lambda: pail(url, *exact, env=counted))
            kib = sum(request.received_bytes for request in cold) / 1024
            measured, met = f"{len(cold)} requests, {kib:.0f} KiB", len(cold) <= 8 and kib <= 512
            yield Row(f"bucket: exact `recall` at {large:,}, empty cache", measured, "8 requests, 512 KiB", met)
            yield _listings_row("... warm cache", proxy.during(lambda: pail(url, *exact, env=counted)))
            _empty_cache(setting)
            cold = proxy.during(lambda: pail(url, "recall", question(large, 0), env=counted))
            share = sum(request.received_bytes for request in cold) / store_bytes
            measured = f"{share:.1%} of the store's bytes, {len(cold)} requests"
            yield Row(f"bucket: hybrid `recall` at {large:,}, empty cache", measured, "10%", share <= 0.1)

        floor_s, costs = against_floor(
            {c: lambda _, c=c: pail(url, *exact, env={**direct, "PAIL_S3_CLIENT": c}) for c in CLIENTS}, setting.rounds
        )
        yield from (process_row(f"bucket: exact `recall` through {c}", cost, floor_s, 3) for c, cost in costs.items())
