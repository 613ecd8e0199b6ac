"""How often a command waits for a bucket, one reply after another. These are counts, and nothing is timed."""

import os
import shutil
from functools import partial

import pytest

from bench.people import facts, name_of
from pail import Memory
from pail.format.errors import Damaged, NoStore
from pail.store.backends.bucket import ranges
from pail.store.backends.location import open_backend
from pail.store.system import parallel
from pail.store.system.cache import cache_root
from tests.proxy import round_trips

WHO = name_of(4321)
READS = {
    "exact": (lambda memory: [each.as_dict() for each in memory.recall(subject=WHO, predicate="lives_in")], 7),
    "brief": (lambda memory: memory.brief().text, 10),
    "brief with a query": (lambda memory: memory.brief("vegan Oslo").text, 10),
    "keyword": (lambda memory: [each.id for each in memory.recall("vegan Oslo", mode="keyword")], 10),
}


def empty_cache():
    shutil.rmtree(cache_root(), ignore_errors=True)


def fetched(requests):
    return [request.path for request in requests if not request.is_listing]


@pytest.fixture(scope="module", params=[[50_000], [35_000, 11_000, 4000]], ids=["one segment", "three segments"])
def large(request, s3_server, tmp_path_factory):
    """A directory and a bucket with the same 50,000 records in segments, and 20 WAL files."""
    folder, url = tmp_path_factory.mktemp("large"), f"s3://{s3_server.bucket}/{os.urandom(6).hex()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        patch.setenv("PAIL_EMBEDDER", "none")
        memory, drafts = Memory.init(folder / "store"), facts(50_000)
        for count in request.param:
            memory.remember_batch(next(drafts) for _ in range(count))
            memory.compact(full=count == request.param[0])
        for number in range(20):
            memory.remember(f"visitor {number}", "lives_in", "Bergen")
        assert (memory.stats()["segments"], memory.stats()["wal_files"]) == (len(request.param), 20)
    for file in filter(os.path.isfile, (folder / "store").rglob("*")):
        key = f"{url.rpartition('/')[2]}/{file.relative_to(folder / 'store')}"
        s3_server.client.put_object(Bucket=s3_server.bucket, Key=key, Body=file.read_bytes())
    return folder / "store", url


def test_the_proxy_counts_requests_in_a_row_and_not_those_side_by_side(bucket_url, proxy):
    listing = partial(open_backend(bucket_url).list, "wal")
    assert round_trips(proxy.in_round_trips(lambda: [listing() for _ in range(3)], listing, 3)) == 3
    both = proxy.in_round_trips(lambda: parallel.run([listing, lambda: (listing(), listing())]), listing, 2)
    assert sorted(request.round_trip for request in both) == [1, 1, 2]


@pytest.mark.parametrize("name", READS)
def test_a_cold_read_takes_few_round_trips_and_a_warm_one_only_lists(large, proxy, s3_client, name):
    (folder, url), (read, target) = large, READS[name]
    expected = read(Memory(folder))

    def action():
        assert read(Memory(url)) == expected and expected

    cold = proxy.in_round_trips(action, empty_cache, target)
    assert round_trips(cold) <= target
    assert name != "exact" or sum(request.received_bytes for request in cold) <= 512 << 10
    assert [request.is_listing for request in proxy.during(action)] == [True, True]


def test_remember_takes_three_round_trips_also_after_another_write(bucket_url, proxy, s3_client):
    memory = Memory.init(bucket_url)
    memory.remember_batch(facts(300))

    def write():
        Memory(bucket_url).remember("user", "likes", os.urandom(4).hex())

    requests = proxy.in_round_trips(write, write, 3)
    # The marker, two listings and the file of the write before. Only then the PUT.
    assert [request.method for request in requests] == [*["GET"] * 4, "PUT"]
    assert round_trips(requests[:-1]) == 2 and round_trips(requests) == 3


@pytest.mark.parametrize("change", ["remember", "compact"])
@pytest.mark.parametrize(("marker", "error"), [(b'{"format": 3}', Damaged), (None, NoStore)])
def test_nothing_is_changed_on_the_word_of_a_cached_marker(bucket_url, s3_server, change, marker, error):
    Memory.init(bucket_url).remember("user", "diet", "vegan")
    place = {"Bucket": s3_server.bucket, "Key": f"{bucket_url.split('/', 3)[3]}/pail.json"}
    s3_server.client.put_object(**place, Body=marker) if marker else s3_server.client.delete_object(**place)
    before, memory = s3_server.files(bucket_url), Memory(bucket_url)
    with pytest.raises(error):
        memory.compact() if change == "compact" else memory.remember("user", "diet", "keto")
    assert s3_server.files(bucket_url) == before
    s3_server.client.put_object(**place, Body=b'{"format": 1}')
    assert Memory(bucket_url).compact().files_merged == 2


def test_a_brief_sees_a_write_made_since_the_last_one(bucket_url):
    memory = Memory.init(bucket_url)
    assert "vegan" not in memory.brief().text
    Memory(bucket_url).remember("user", "diet", "vegan")
    assert "vegan" in memory.brief().text


def test_an_idle_compaction_only_lists_and_still_notices_changes(bucket_url, proxy, s3_client, s3_server, endpoint):
    warnings = []
    memory = Memory.init(bucket_url, on_warning=warnings.append)
    memory.remember_batch(facts(3000))
    assert (memory.compact().embedded, memory.compact().embedded) == (3000, 0)
    assert fetched(proxy.during(Memory(bucket_url).compact)) == []
    memory.schema_set("diet", description="what somebody eats")
    assert memory.compact().embedded == 600
    memory.compact()
    for key in [key for key in s3_server.files(bucket_url) if key.startswith("indexes/")]:
        open_backend(bucket_url).put(key, b"spoilt")
        warnings.clear()
        memory.compact()
        assert warnings == [f"{key} was damaged and is replaced"]


@pytest.fixture
def scattered(bucket_url, proxy):
    """Makes 20 small reads of a segment of 1 MiB, beside others, and gives the requests for each segment."""
    backend, data = open_backend(bucket_url), os.urandom(1 << 20)
    for name, content in {"a": data, "b": data[:100_000], "large": data * 8}.items():
        backend.put(f"segments/{name}", content)

    def reads(then=lambda backend: None):
        read = backend.open(backend.list("segments")[0])
        then(backend)
        for offset in (len(data) - 100, *range(0, 950_000, 50_000)):
            assert read(offset, 100) == data[offset : offset + 100]

    return lambda *then: [path[-1] for path in fetched(proxy.during(lambda: reads(*then))) if "/segments/" in path]


def test_scattered_reads_fetch_the_small_segments_whole_and_once(scattered):
    assert sorted(scattered()) == ["a"] * (ranges.MAX_RETURNS + 3) + ["b"]
    assert scattered() == []


def test_reading_ahead_does_not_mind_that_another_segment_has_gone(scattered):
    requests = scattered(lambda backend: backend.delete_unchanged(backend.list("segments")[1:2]))
    assert requests.count("a") == ranges.MAX_RETURNS + 3


@pytest.mark.parametrize(("name", "value"), [("PAIL_CACHE_MIB", "2"), ("XDG_CACHE_HOME", os.devnull)])
def test_nothing_is_read_ahead_that_the_cache_cannot_keep(monkeypatch, request, name, value):
    monkeypatch.setenv(name, value)
    assert set(request.getfixturevalue("scattered")()) == {"a"}
