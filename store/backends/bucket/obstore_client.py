"""S3 through obstore, which loads in a small part of the time that s3fs takes."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from pail.store.backends.bucket.client import (
    SILENCE_S,
    Listed,
    Rejected,
    is_s3_express,
    is_version,
    s3_endpoint,
    s3_error,
    s3_region,
    upload_time_s,
)

# obstore holds a single upload in memory, so a larger one goes in parts.
MAX_SINGLE_UPLOAD_BYTES = 64 << 20
PART_BYTES = 8 << 20
PARALLEL_PARTS = 2

_FIRST_PID = os.getpid()


def is_usable() -> bool:
    """obstore's threads do not survive a fork, and it cannot start them again."""
    return os.getpid() == _FIRST_PID


class ObstoreClient:
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self._wrote_version = False
        config = {
            "access_key_id": os.environ["AWS_ACCESS_KEY_ID"],
            "secret_access_key": os.environ["AWS_SECRET_ACCESS_KEY"],
            "session_token": os.environ.get("AWS_SESSION_TOKEN"),
            "endpoint": s3_endpoint().rstrip("/"),
            "region": s3_region(),
            "s3_express": is_s3_express(bucket),
            "disable_bulk_delete": True,
        }
        self._config: Any = {name: value for name, value in config.items() if value}
        self._trust: dict[str, bytes] = {}
        if (bundle := os.environ.get("AWS_CA_BUNDLE")) and not s3_endpoint().lower().startswith("http://"):
            try:
                with open(bundle, "rb") as file:
                    self._trust = {"root_certificate": file.read()}
            except OSError as error:
                raise Rejected(f"AWS_CA_BUNDLE cannot be read: {error.strerror}") from None
        with _translated():
            self._store = self._connect(SILENCE_S)

    def _connect(self, silence_s: int) -> S3Store:
        options: Any = {
            "allow_http": True,
            "connect_timeout": timedelta(seconds=SILENCE_S),
            "read_timeout": timedelta(seconds=silence_s),
            "timeout": timedelta(days=1),
            **self._trust,
        }
        return S3Store(self._bucket, config=self._config, retry_config={"max_retries": 0}, client_options=options)

    def list(self, folder: str) -> Sequence[Listed]:
        prefix = f"{self._prefix}{folder}/"
        with _translated():
            objects = self._store.list_with_delimiter(prefix)["objects"]
        return [Listed(each["path"][len(prefix) :], each["size"], each["e_tag"] or "") for each in objects]

    def get(self, key: str, span: tuple[int, int] | None = None) -> bytes:
        with _translated():
            return bytes(self._store.get(self._prefix + key, options={"range": span} if span else None).bytes())

    def put(self, key: str, data: bytes | IO[bytes], size_bytes: int) -> None:
        in_parts = size_bytes > MAX_SINGLE_UPLOAD_BYTES
        # The read timeout runs while the request is still being sent.
        time_s = upload_time_s(PARALLEL_PARTS * PART_BYTES if in_parts else size_bytes)
        with _translated():
            store = self._store if time_s == SILENCE_S else self._connect(time_s)
            reply = store.put(
                self._prefix + key, data, use_multipart=in_parts, chunk_size=PART_BYTES, max_concurrency=PARALLEL_PARTS
            )

        self._wrote_version = is_version(reply["version"])

    def put_new(self, key: str, data: bytes) -> None:
        with _translated():
            self._store.put(self._prefix + key, data, mode="create", use_multipart=False)

    def keeps_versions(self) -> bool:
        return self._wrote_version

    def delete(self, key: str) -> None:
        with _translated():
            self._store.delete(self._prefix + key)


@contextmanager
def _translated() -> Iterator[None]:
    """obstore gives the server's reply only as part of a long message."""
    try:
        yield
    except (BaseError, OSError) as error:
        text = str(error)
        if code := re.search(r"<Code>(\w+)</Code>", text):
            message = re.search(r"<Message>([^<]*)</Message>", text)
            raise s3_error(code[1], message[1] if message else "") from None
        if status := re.search(r"status code: (\d{3})([ \w]*)", text):
            raise s3_error(status[1], status[2].strip()) from None
        if "redirect" in text.lower():
            raise Rejected("the bucket is in another region than AWS_REGION says") from None
        if "TimedOut" in text or "timed out" in text:
            raise TimeoutError from None
        cause = re.findall(r'(?:message|error): "([^"]+)"', text)
        raise OSError(cause[-1] if cause else text.partition("\n")[0]) from None
    except BaseException as error:
        # A panic in Rust, as on a host name that does not parse, is no Exception and has no class to import.
        if type(error).__name__ == "PanicException":
            raise Rejected(str(error)) from None
        raise
