"""The speed benchmark's rows for a bucket: MinIO on loopback, with requests counted by a proxy."""

import shutil
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from bench.local import question
from bench.rows import Row, Setting, against_floor, pail, process_row
from bench.stores import somebody
from tests.buckets import running_s3_server
from tests.proxy import proxy_to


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

        def empty_cache() -> None:
            shutil.rmtree(setting.stores.work / "cache" / "pail" / "stores", ignore_errors=True)

        with proxy_to(server.endpoint) as proxy:
            counted = {**direct, "AWS_ENDPOINT_URL": proxy.endpoint}
            empty_cache()
            cold = proxy.during(lambda: pail(url, *exact, env=counted))
            kib = sum(request.received_bytes for request in cold) / 1024
            measured, met = f"{len(cold)} requests, {kib:.0f} KiB", len(cold) <= 8 and kib <= 512
            yield Row(f"bucket: exact `recall` at {large:,}, empty cache", measured, "8 requests, 512 KiB", met)
            warm = proxy.during(lambda: pail(url, *exact, env=counted))
            others = sum(not request.is_listing for request in warm)
            yield Row("... warm cache", f"{len(warm) - others} listings, {others} other", "listings only", not others)
            empty_cache()
            cold = proxy.during(lambda: pail(url, "recall", question(large, 0), env=counted))
            share = sum(request.received_bytes for request in cold) / store_bytes
            measured = f"{share:.1%} of the store's bytes, {len(cold)} requests"
            yield Row(f"bucket: hybrid `recall` at {large:,}, empty cache", measured, "10%", share <= 0.1)

        clients = [client for client in ("obstore", "s3fs") if find_spec(client)]
        floor_s, costs = against_floor(
            {c: lambda _, c=c: pail(url, *exact, env={**direct, "PAIL_S3_CLIENT": c}) for c in clients}, setting.rounds
        )
        yield from (process_row(f"bucket: exact `recall` through {c}", cost, floor_s, 3) for c, cost in costs.items())
