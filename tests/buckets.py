"""Fixtures that run servers on loopback. For S3 that is MinIO if it is on PATH, or else moto's."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from tests.proxy import proxy_to

KEY, SECRET = "pail-tests", "pail-tests-secret"
START_TIMEOUT_S = 90
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class S3Server(NamedTuple):
    kind: str  # "minio" or "moto".
    endpoint: str
    client: object  # boto3's, for looking behind Pail's back.
    bucket: str

    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def files(self, url):
        """Every object under an s3:// location: its content by its key within the store."""
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix + "/")
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
        return {key[len(prefix) + 1 :]: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _answers(url):
    try:
        DIRECT.open(url, timeout=5).close()
    except OSError:
        return False
    return True


@contextmanager
def serving(command, environment, folder, health_url):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true", **environment}
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not _answers(health_url):
            assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def running_s3_server(folder):
    import boto3
    from botocore.config import Config

    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    environment = {}
    if minio := shutil.which("minio"):
        command = [minio, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder / "data")]
        environment |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
        environment |= {"MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_BROWSER": "off"}
    else:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with serving(command, environment, folder, endpoint + ("/minio/health/cluster" if minio else "/")):
        client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=endpoint, config=Config(proxies={})
        )
        client.create_bucket(Bucket="pail-tests")
        yield S3Server("minio" if minio else "moto", endpoint, client, "pail-tests")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with running_s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket_url(s3_server, isolated, monkeypatch):
    """An s3:// location with nothing in it yet, and the AWS_* variables that reach it."""
    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)
    return f"s3://{s3_server.bucket}/{os.urandom(6).hex()}/store"


@pytest.fixture
def proxy(s3_server, bucket_url, monkeypatch):
    """Makes `bucket_url` go through a proxy that counts requests and can spoil them."""
    with proxy_to(s3_server.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture(params=["s3fs", "obstore"])
def s3_client(request, isolated, monkeypatch):
    """Runs a test once with each S3 library."""
    pytest.importorskip(request.param)
    monkeypatch.setenv("PAIL_S3_CLIENT", request.param)
    return request.param


@pytest.fixture(scope="session")
def gcs_emulator(tmp_path_factory):
    pytest.importorskip("gcp_storage_emulator")
    folder, port = tmp_path_factory.mktemp("gcs"), free_port()
    options = ["-H", "127.0.0.1", "--port", str(port), "--in-memory", "--quiet", "--default-bucket", "pail-tests"]
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", *options]
    with serving(command, {}, folder, f"http://127.0.0.1:{port}/"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def gcs_url(gcs_emulator, isolated, monkeypatch):
    """A gs:// location on an emulator. With this variable set, Pail looks for no credentials."""
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator)
    pytest.importorskip("gcsfs")
    return f"gs://pail-tests/{os.urandom(6).hex()}/store"


@pytest.fixture(params=["directory", "bucket"])
def location(request, tmp_path):
    """Runs a test on a directory and on a bucket. There is no store there yet: call `Memory.init(location)`."""
    return str(tmp_path / "located") if request.param == "directory" else request.getfixturevalue("bucket_url")
