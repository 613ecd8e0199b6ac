"""What particular storage services require of a client."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pail.format.errors import Unavailable
from pail.store.backends.bucket.connecting import connect
from pail.store.backends.bucket.fsspec_client import S3fsClient
from pail.store.backends.location import open_backend
from tests.proxy import proxy_to


class _NoTrailers(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        is_refused = "x-amz-trailer" in self.headers or "aws-chunked" in self.headers.get("Content-Encoding", "")
        reply = b"<Error><Code>NotImplemented</Code><Message>no trailers</Message></Error>" * is_refused
        if not is_refused:
            self.server.stored.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(501 if is_refused else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def keys(monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "REGION": "us-east-1"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")


@pytest.fixture
def strict_service(keys, tmp_path, monkeypatch):
    """Over HTTPS, since botocore sends no trailer over HTTP."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _NoTrailers) as server:
        server.socket, server.stored = context.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        yield server
        server.shutdown()


def test_an_upload_has_no_checksum_trailer_unless_the_user_asks(strict_service, monkeypatch):
    S3fsClient("bucket", "store").put("wal/one", b"data", 4)
    assert strict_service.stored == [b"data"]
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    with pytest.raises(Exception):  # noqa: B017  The refusal, or the closed connection.
        S3fsClient("bucket", "store").put("wal/two", b"data", 4)
    assert strict_service.stored == [b"data"]


def test_an_s3_express_bucket_gets_a_client_that_opens_sessions(keys, monkeypatch):
    pytest.importorskip("obstore")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")  # Connecting makes no request.
    url = "s3://memory--use1-az4--x-s3/store"
    assert isinstance(connect(url), S3fsClient) and not isinstance(connect("s3://memory/store"), S3fsClient)
    monkeypatch.setenv("PAIL_S3_CLIENT", "obstore")
    assert connect(url)._store.config["s3_express"] == "true"


def test_google_storage_goes_through_the_proxy_that_the_environment_names(gcs_url, gcs_emulator, monkeypatch):
    with proxy_to(gcs_emulator) as proxy:
        proxy.interfere = lambda method, path: (403, "AccessDenied")
        for name in ("HTTP_PROXY", "NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.endpoint)
        with pytest.raises(Unavailable):
            open_backend(gcs_url).put("wal/one", b"data")
        assert proxy.requests[0].path.startswith(gcs_emulator)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert proxy.during(lambda: open_backend(gcs_url).put("wal/one", b"data")) == []
