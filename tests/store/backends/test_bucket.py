"""What is special to buckets: requests, the cache, failures, and the choice of library."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pail import Memory
from pail.format.errors import Damaged, NoStore, Refused, Unavailable
from pail.store.backends.bucket import backend as bucket
from pail.store.backends.bucket import client as bucket_client
from pail.store.backends.bucket import fsspec_client as bucket_fsspec
from pail.store.backends.location import open_backend
from pail.store.system.cache import cache_root
from pail.store.system.parallel import MAX_THREADS
from tests.buckets import KEY, SECRET
from tests.conftest import Pail
from tests.proxy import LOSE_REPLY, SILENCE


@pytest.fixture
def impatient(monkeypatch):
    """Timeouts of a second, and no waits between retries."""
    for module in (bucket_client, bucket_fsspec, pytest.importorskip("pail.store.backends.bucket.obstore_client")):
        monkeypatch.setattr(module, "SILENCE_S", 1)
    monkeypatch.setattr(bucket, "RETRY_DEADLINE_S", 0.9)
    monkeypatch.setattr(bucket, "RETRY_WAITS_S", (0, 0))


def values(url, **filters):
    return [belief.value for belief in Memory(url).recall(**filters)]


def facts(count):
    return ({"subject": f"person {n}", "predicate": "lives_in", "value": f"town {n * 7919}"} for n in range(count))


def cached_bytes():
    return sum(path.stat().st_size for path in Path(cache_root()).rglob("*") if path.is_file())


def test_an_exact_recall_makes_few_requests_when_cold_and_only_the_listings_when_warm(bucket_url, proxy, monkeypatch):
    memory = Memory.init(bucket_url)
    memory.remember_batch(facts(30_000))
    memory.compact(full=True)
    for client, number in [("s3fs", 17), ("obstore", 5555), ("obstore", 29_999)]:
        monkeypatch.setenv("PAIL_S3_CLIENT", client)
        shutil.rmtree(cache_root())

        def recall(number=number):
            assert values(bucket_url, subject=f"person {number}", predicate="lives_in") == [f"town {number * 7919}"]

        cold = proxy.during(recall)
        assert len(cold) <= 8 and sum(request.received_bytes for request in cold) <= 512 << 10
        assert [request.is_listing for request in proxy.during(recall)] == [True, True]


def test_wal_files_are_fetched_once_and_a_new_write_is_still_seen(bucket_url, proxy):
    writer = Memory.init(bucket_url)
    for number in range(5):
        writer.remember("user", "likes", f"thing {number}")
    assert len(values(bucket_url)) == 5
    assert [request.is_listing for request in proxy.during(lambda: values(bucket_url))] == [True, True]
    writer.remember("user", "likes", "the newest")
    assert "the newest" in values(bucket_url)
    writer.compact()
    assert not list(Path(cache_root()).glob("stores/*/*.jsonl"))


def test_the_cache_keeps_to_its_limit(bucket_url, monkeypatch):
    monkeypatch.setenv("PAIL_CACHE_MIB", "1")
    backend = open_backend(bucket_url)
    data = os.urandom(6 << 20)
    backend.put("segments/big.jsonl.zst", data)
    read = backend.open(backend.list("segments")[0])
    for offset in range(0, len(data), 100_000):
        assert read(offset, 100_000) == data[offset : offset + 100_000]
    assert 0 < cached_bytes() < 2 << 20


def test_a_damaged_or_unwritable_cache_changes_no_answer(bucket_url, tmp_path, monkeypatch):
    memory = Memory.init(bucket_url)
    memory.remember_batch(facts(300))
    memory.remember("user", "diet", "vegan")
    expected = values(bucket_url)
    for path in Path(cache_root()).rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert values(bucket_url) == expected
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a file"))
    assert values(bucket_url) == expected
    Memory(bucket_url).forget("user", "diet", "vegan", purge=True)
    assert values(bucket_url, subject="user") == []


def test_bytes_that_were_spoilt_on_their_way_are_not_kept(bucket_url, monkeypatch):
    warnings, get = [], bucket.Bucket._get
    memory = Memory.init(bucket_url, on_warning=warnings.append)
    memory.remember_batch(facts(300))
    memory.remember("user", "diet", "vegan")
    shutil.rmtree(cache_root())
    reader = Memory(bucket_url, on_warning=warnings.append)
    with monkeypatch.context() as patch, pytest.raises(Damaged):
        patch.setattr(
            bucket.Bucket,
            "_get",
            lambda self, key, *span: get(self, key, *span).replace(b"a", b"b" if "/" in key else b"a"),
        )
        reader.recall()
    # Whether that read got as far as warning of the WAL depends on where the segment's random bytes were spoilt.
    warnings.clear()
    assert len(reader.recall()) == 301
    assert len(Memory(bucket_url, on_warning=warnings.append).recall()) == 301 and warnings == []


def test_a_wiped_bucket_is_noticed_although_its_marker_is_cached(bucket_url, s3_server):
    Memory.init(bucket_url).remember("user", "diet", "vegan")
    for key in s3_server.files(bucket_url):
        s3_server.client.delete_object(Bucket=s3_server.bucket, Key=f"{bucket_url.split('/', 3)[3]}/{key}")
    with pytest.raises(NoStore):
        values(bucket_url)


def test_the_folder_objects_that_consoles_make_are_ignored(bucket_url, s3_server, s3_client):
    s3_server.client.put_object(Bucket=s3_server.bucket, Key=f"{bucket_url.split('/', 3)[3]}/wal/", Body=b"")
    assert open_backend(bucket_url).list("wal") == []


def test_reads_need_only_read_access(bucket_url, proxy, s3_client):
    memory = Memory.init(bucket_url)
    memory.remember_batch(facts(300))
    memory.remember("user", "diet", "vegan")
    shutil.rmtree(cache_root())
    proxy.interfere = lambda method, path: None if method == "GET" else (403, "AccessDenied")
    reader = Memory(bucket_url)
    assert [belief.value for belief in reader.recall("vegan", mode="keyword")] == ["vegan"]
    assert len(list(reader.list())) == 301 and len(reader.history("user")) == 1 and reader.lint() == []
    with pytest.raises(Unavailable, match="access is denied"):
        reader.remember("user", "diet", "omnivore")


@pytest.mark.parametrize(
    ("verdict", "message"),
    [((403, "AccessDenied"), "access is denied.*was not stored$"),
     ((507, "XMinioStorageFull"), "StorageFull.*was not stored$"),
     ((503, "SlowDown"), "SlowDown.*--id"), (SILENCE, "does not answer.*--id")],
)  # fmt: skip
def test_a_failed_write_is_one_line_that_gives_an_id_to_retry_with_if_it_may_have_landed(
    bucket_url, proxy, s3_client, request, verdict, message
):
    Memory.init(bucket_url).remember("user", "diet", "vegan")
    if verdict == SILENCE:
        request.getfixturevalue("impatient")
    request.getfixturevalue("monkeypatch").setattr(bucket, "RETRY_WAITS_S", (0, 0))
    proxy.interfere = lambda method, path: verdict if method == "PUT" else None
    with pytest.raises(Unavailable, match=message) as raised:
        Memory(bucket_url).remember("user", "diet", "omnivore")
    assert "\n" not in str(raised.value)
    assert values(bucket_url) == ["vegan"]


def test_a_lost_reply_is_retried_and_stores_one_record(bucket_url, proxy, s3_client):
    memory = Memory.init(bucket_url)
    verdicts = [LOSE_REPLY, (500, "InternalError")]
    proxy.interfere = lambda method, path: verdicts.pop() if method == "PUT" and verdicts else None
    memory.remember("user", "diet", "vegan")
    assert not verdicts and len(memory.history("user")) == 1


def test_a_silent_server_is_waited_for_once_however_many_files_there_are(bucket_url, proxy, s3_client, request):
    backend = Memory.init(bucket_url)._store.backend
    for number in range(MAX_THREADS + 4):
        backend.put(f"wal/{number}.jsonl", b"\n")
    request.getfixturevalue("impatient")
    proxy.interfere = lambda method, path: SILENCE if ".jsonl" in path else None
    with pytest.raises(Unavailable, match="does not answer"):
        values(bucket_url)
    assert sum(each.method == "GET" and ".jsonl" in each.path for each in proxy.requests) <= MAX_THREADS


def test_ctrl_c_does_not_wait_for_requests_that_hang():
    program = """if True:
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
        from pail.store.system import parallel
        parallel.run([lambda: time.sleep(600), lambda: (print(flush=True), time.sleep(600))])
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()


def test_temporary_read_only_credentials_can_read_and_not_write(bucket_url, s3_server, s3_client, monkeypatch):
    if s3_server.kind == "moto":
        pytest.skip("moto enforces no policies")
    import boto3

    Memory.init(bucket_url).remember("user", "diet", "vegan")
    allowed = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::*"]}
    tokens = boto3.Session(KEY, SECRET, region_name="us-east-1").client("sts", endpoint_url=s3_server.endpoint)
    granted = tokens.assume_role(
        RoleArn="arn:aws:iam::000000000000:role/reader",
        RoleSessionName="reader",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": [allowed]}),
    )["Credentials"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", granted["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", granted["SecretAccessKey"])
    monkeypatch.setenv("AWS_SESSION_TOKEN", granted["SessionToken"])
    shutil.rmtree(cache_root())
    assert values(bucket_url) == ["vegan"]
    with pytest.raises(Unavailable, match="access is denied"):
        Memory(bucket_url).remember("user", "diet", "omnivore")


def test_an_unreachable_endpoint_exits_5_with_one_line(bucket_url, s3_client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = Pail(bucket_url)("recall", code=5, env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
    assert len(done.err.splitlines()) == 1 and bucket_url in done.err


@pytest.mark.parametrize("action", [Memory.init, values])
def test_a_missing_bucket_is_no_store(bucket_url, s3_client, action):
    with pytest.raises(NoStore, match=r"bucket .* does not exist"):
        action("s3://pail-tests-absent/memory")


@pytest.mark.parametrize("action", [Memory.init, values])
def test_a_missing_google_bucket_is_no_store(gcs_url, action):
    with pytest.raises(NoStore):
        action("gs://pail-tests-absent/memory")


def test_a_wrong_secret_is_denied_and_not_shown(bucket_url, s3_server, s3_client, monkeypatch):
    if s3_server.kind == "moto":
        pytest.skip("moto checks no signatures")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(Unavailable, match="access is denied") as raised:
        values(bucket_url)
    assert "not-the-secret" not in str(raised.value)


def test_a_profile_gives_the_credentials_and_the_endpoint(bucket_url, s3_server, tmp_path, monkeypatch):
    Memory.init(bucket_url).remember("user", "diet", "vegan")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(Unavailable, match="no AWS credentials"):
        values(bucket_url)
    (tmp_path / "config").write_text(
        f"[profile work]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\nendpoint_url={s3_server.endpoint}\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "typo")
    with pytest.raises(Unavailable, match="typo"):
        values(bucket_url)
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert values(bucket_url) == ["vegan"]


def test_with_plain_keys_a_recall_loads_obstore_and_no_heavy_library(bucket_url, monkeypatch):
    pytest.importorskip("obstore")
    monkeypatch.setenv("AWS_CA_BUNDLE", "a bundle that plain HTTP does not need")
    Memory.init(bucket_url)
    script = "import sys, pail; pail.Memory(sys.argv[1]).recall(subject='user'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script, bucket_url], text=True).split())
    assert "obstore" in loaded and not loaded & {"fsspec", "botocore", "asyncio", "numpy", "ssl"}


def test_a_large_file_goes_up_whole(bucket_url, s3_client, tmp_path, monkeypatch):
    monkeypatch.setattr(
        pytest.importorskip("pail.store.backends.bucket.obstore_client"), "MAX_SINGLE_UPLOAD_BYTES", 1 << 20
    )
    data = os.urandom(9 << 20)
    (tmp_path / "large").write_bytes(data)
    backend = open_backend(bucket_url)
    with open(tmp_path / "large", "rb") as file:
        backend.put("indexes/large", file)
    assert backend.read(backend.list("indexes"))[0] == data


@pytest.mark.parametrize(
    "url", ["s3://", "s3:///memory", "s3://b//memory", "s3://b/../c", "s3://a b/c", "nothing://b/c"]
)
def test_a_url_that_names_no_place_is_refused(url):
    with pytest.raises(Refused):
        values(url)


@pytest.mark.parametrize(
    ("name", "value"),
    [("AWS_ENDPOINT_URL", "127.0.0.1:9000"), ("AWS_ENDPOINT_URL", "http://127.0.0.1:99999"),
     ("AWS_ACCESS_KEY_ID", "key\r"), ("AWS_SESSION_TOKEN", "tö"), ("AWS_REGION", "us east")],
)  # fmt: skip
def test_a_malformed_variable_is_named(bucket_url, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Unavailable, match=f"{name}|AWS region"):
        values(bucket_url)


def test_a_listing_out_of_name_order_is_repeated_until_two_agree():
    class Unordered:
        def list(self, folder):
            return [(name, 1, "v") for name in listings.pop(0)]

    listings = ["ba", "ca", "ca"]
    assert [file.name for file in bucket.Bucket("test://b", Unordered).list("segments")] == ["a", "c"]


def test_a_lone_writer_compacts_and_few_of_a_crowd_do(bucket_url):
    memory, backend = Memory.init(bucket_url), open_backend(bucket_url)
    for number in range(40):
        memory.remember("user", "likes", f"thing {number}")
    assert len(backend.list("wal")) < 32 and len(values(bucket_url)) == 40
    turns = 0
    for wal_files in range(33, 1033):
        with backend.turn_to_tidy(wal_files) as mine:
            turns += mine
    assert turns < 150
