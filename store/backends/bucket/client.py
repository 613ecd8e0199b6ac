"""What a bucket backend asks of a storage library, and which library serves a URL."""

import os
from collections.abc import Sequence
from typing import IO, NamedTuple, Protocol

# How long a server may say nothing before a request is given up.
SILENCE_S = 7
# The libraries cannot tell a slow upload from a stalled one, so an upload gets the time that it needs at this rate.
MIN_UPLOAD_BYTES_PER_S = 64 << 10


class Listed(NamedTuple):
    name: str  # Within the folder.
    size_bytes: int
    version: str  # Empty if the service gives none.


class NoBucket(Exception):
    """The bucket itself does not exist."""


class Rejected(Exception):
    """The request is wrong or the service is full, so repeating it would not help."""


class Unsupported(Rejected):
    """The service has no such request."""


class Client(Protocol):
    """One attempt at one request, with keys relative to the store.

    Methods raise `FileNotFoundError` for a missing key, `PermissionError`, `NoBucket` or `Rejected`. Any other
    exception may pass if the request is repeated.
    """

    def list(self, folder: str) -> Sequence[Listed]:
        """In the order that the service gave."""

    def get(self, key: str, span: tuple[int, int] | None = None) -> bytes:
        """The whole object, or its bytes from one offset up to another."""

    def put(self, key: str, data: bytes | IO[bytes], size_bytes: int) -> None:
        """All or nothing. A file is at its start."""

    def put_new(self, key: str, data: bytes) -> None:
        """Raises `FileExistsError` if the key is taken."""

    def delete(self, key: str) -> None: ...


def upload_time_s(size_bytes: int) -> int:
    return SILENCE_S + size_bytes // MIN_UPLOAD_BYTES_PER_S


def s3_error(code: str, message: str) -> Exception:
    """The exception for an S3 error code."""
    if code == "NoSuchBucket":
        return NoBucket()
    if code in ("NoSuchKey", "NotFound", "404"):
        return FileNotFoundError()
    if code in ("PreconditionFailed", "412"):
        return FileExistsError()
    if code in ("NotImplemented", "501"):
        return Unsupported(f"{code}: {message}")
    if any(word in code for word in ("Access", "Signature", "Token", "Forbidden", "Unauthorized", "401", "403")):
        return PermissionError(code)
    if any(word in code for word in ("Invalid", "Full", "Quota", "TooLarge", "Skewed", "Malformed", "Redirect")):
        return Rejected(f"{code}: {message}")
    return OSError(f"{code}: {message}")


def is_version(version_id: str | None) -> bool:
    """Whether the reply to a PUT shows that the bucket keeps versions."""
    return version_id not in (None, "", "null")


def s3_endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")


def is_s3_express(bucket: str) -> bool:
    """Such a bucket has hosts and sessions of its own."""
    return bucket.endswith("--x-s3")


def s3_region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION", "")
