"""Buckets through fsspec: s3fs for s3://, and whatever is registered for any other URL."""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any
from urllib.request import getproxies

import fsspec
from fsspec.asyn import sync

from pail.format.errors import Refused, excerpt
from pail.store.backends.bucket.client import (
    SILENCE_S,
    Listed,
    NoBucket,
    Rejected,
    Unsupported,
    is_version,
    s3_error,
    s3_region,
    upload_time_s,
)
from pail.store.backends.interface import TEMP_PREFIX
from pail.store.system import clock

# The listing cache hides other writers' files, and a cached instance may be from before a fork.
_UNCACHED = {"use_listings_cache": False, "skip_instance_cache": True}
# Where an object appears whole or not at all. Elsewhere a file is written under a hidden name and renamed.
_OBJECT_STORES = frozenset({"gs", "gcs", "abfs", "abfss", "az", "oss", "oci"})
# These have one connection, on which requests from several threads get mixed up.
_ONE_AT_A_TIME = frozenset({"ftp", "sftp", "ssh"})
_VERSION_FIELDS = ("generation", "etag", "ETag", "mtime", "last_modified", "modify", "created")
MAX_CONNECTIONS = 256
_CHECKSUMS = "request_checksum_calculation"
_AMAZON = (".amazonaws.com", ".amazonaws.com.cn")

_s3fs_instances: dict[object, Any] = {}


def _shared_s3fs() -> Any:
    """One for all stores in a process: setting one up stalls the requests of the others, which share its thread."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("AWS_") or item[0] == "HOME")
    key = (os.getpid(), SILENCE_S, repr(fsspec.config.conf.get("s3")), *settings)
    if key not in _s3fs_instances:
        from botocore.config import Config

        config: dict[str, Any] = {
            "connect_timeout": SILENCE_S,
            "read_timeout": SILENCE_S,
            "retries": {"total_max_attempts": 1},
            "max_pool_connections": MAX_CONNECTIONS,
            "region_name": s3_region() or None,
        }
        # Since 1.36 botocore ends each upload with a checksum trailer, which some compatible services refuse.
        if _CHECKSUMS in Config.OPTION_DEFAULTS and f"AWS_{_CHECKSUMS.upper()}" not in os.environ:
            config[_CHECKSUMS] = "when_required"
        given = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        _s3fs_instances.setdefault(key, fsspec.filesystem("s3", config_kwargs=config | given, **_UNCACHED))
    return _s3fs_instances[key]


class S3fsClient:
    """Uses s3fs's session, but not its file methods, which add HEAD requests and blur the errors."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self._fs = _shared_s3fs()
        self._wrote_version = False

    def _run(self, request: Callable[[Any], Awaitable[Any]], timeout_s: int | None = None) -> Any:
        from botocore import exceptions

        async def run() -> Any:
            await self._fs.set_session()
            return await asyncio.wait_for(request(await self._fs.get_s3(self._bucket)), timeout_s)

        try:
            return sync(self._fs.loop, run)
        except exceptions.ClientError as error:
            reply = error.response.get("Error", {})
            raise s3_error(str(reply.get("Code")), str(reply.get("Message"))) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise PermissionError("no AWS credentials were found") from None
        except (exceptions.ReadTimeoutError, exceptions.ConnectTimeoutError):
            raise TimeoutError from None
        except (exceptions.ProfileNotFound, exceptions.ParamValidationError, ValueError) as error:
            raise Rejected(str(error)) from None

    def list(self, folder: str) -> Sequence[Listed]:
        prefix = f"{self._prefix}{folder}/"

        async def request(s3: Any) -> list[Listed]:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/")
            objects = [each async for page in pages for each in page.get("Contents", ())]
            return [Listed(each["Key"][len(prefix) :], each["Size"], each.get("ETag", "")) for each in objects]

        listed: list[Listed] = self._run(request)
        return listed

    def get(self, key: str, span: tuple[int, int] | None = None) -> bytes:
        part = {"Range": f"bytes={span[0]}-{span[1] - 1}"} if span else {}

        async def request(s3: Any) -> Any:
            body = (await s3.get_object(Bucket=self._bucket, Key=self._prefix + key, **part))["Body"]
            try:
                return await body.read()
            finally:
                body.close()

        return bytes(self._run(request))

    def put(self, key: str, data: bytes | IO[bytes], size_bytes: int, **condition: str) -> None:
        # One streamed PUT: the parts of an interrupted multipart upload would stay where no purge sees them.
        options = {"Bucket": self._bucket, "Key": self._prefix + key, "Body": data, **self._fs.s3_additional_kwargs}

        async def request(s3: Any) -> Any:
            # Amazon takes the checksum, and requires one in a bucket with Object Lock.
            checksum = {"ChecksumAlgorithm": "CRC32"} if s3.meta.endpoint_url.rstrip("/").endswith(_AMAZON) else {}
            return await s3.put_object(**checksum | options | condition)

        reply = self._run(request, upload_time_s(size_bytes))
        self._wrote_version = is_version(reply.get("VersionId"))

    def put_new(self, key: str, data: bytes) -> None:
        self.put(key, data, len(data), IfNoneMatch="*")

    def keeps_versions(self) -> bool:
        # A bucket whose versioning is suspended makes no new versions, but keeps the old.
        return self._wrote_version or "Status" in self._run(lambda s3: s3.get_bucket_versioning(Bucket=self._bucket))

    def delete(self, key: str) -> None:
        self._run(lambda s3: s3.delete_object(Bucket=self._bucket, Key=self._prefix + key))


class FsspecClient:
    def __init__(self, url: str) -> None:
        self._scheme = url.partition("://")[0]
        try:
            fsspec.get_filesystem_class(self._scheme)
        except ValueError:
            hint = "give a path, or a URL that starts with s3:// or gs://"
            raise Refused(f"no storage is known by the name {excerpt(self._scheme)}", hint, "bad_store") from None
        except ImportError as error:
            hint = "install pail-memory[gcs]" if self._scheme == "gs" else str(error).partition("\n")[0]
            raise Refused(f"the library for {self._scheme}:// is not installed", hint, "bad_store") from None
        if self._scheme == "gs":
            self._fs, root = _google_storage(), url.removeprefix("gs://")
        else:
            self._fs, root = fsspec.core.url_to_fs(url, **_UNCACHED)
        self._root = root.rstrip("/")
        self._turn = threading.Lock() if self._scheme in _ONE_AT_A_TIME else nullcontext()

    def _call(self, method: str, *arguments: Any, size_bytes: int = 0, **options: Any) -> Any:
        """Call a method of the file system, in the time that moving `size_bytes` may take."""
        with _translated(), self._turn:
            if not self._fs.async_impl:
                return getattr(self._fs, method)(*arguments, **options)
            request = getattr(self._fs, f"_{method}")
            return sync(
                self._fs.loop, lambda: asyncio.wait_for(request(*arguments, **options), upload_time_s(size_bytes))
            )

    def list(self, folder: str) -> Sequence[Listed]:
        try:
            entries = self._call("ls", f"{self._root}/{folder}", detail=True)
        except FileNotFoundError:
            return []
        return [
            Listed(
                entry["name"].rpartition("/")[2],
                int(entry["size"]),
                next((str(entry[field]) for field in _VERSION_FIELDS if entry.get(field)), ""),
            )
            for entry in entries
            if entry["type"] == "file" and entry["name"].rstrip("/") != f"{self._root}/{folder}"
        ]

    def get(self, key: str, span: tuple[int, int] | None = None) -> bytes:
        start, end = span or (None, None)
        size_bytes = span[1] - span[0] if span else 0
        return bytes(self._call("cat_file", f"{self._root}/{key}", start=start, end=end, size_bytes=size_bytes))

    def put(self, key: str, data: bytes | IO[bytes], size_bytes: int) -> None:
        path, content = f"{self._root}/{key}", data if isinstance(data, bytes) else data.read()
        if self._scheme in _OBJECT_STORES:
            try:
                self._call("pipe_file", path, content, size_bytes=size_bytes)
            except FileNotFoundError:
                raise NoBucket from None
            return
        folder = path.rpartition("/")[0]
        temp = f"{folder}/{TEMP_PREFIX}{clock.token()}"
        self._call("makedirs", folder, exist_ok=True)
        try:
            self._call("pipe_file", temp, content, size_bytes=size_bytes)
            with _translated(), self._turn:
                self._fs.mv(temp, path)
        except BaseException:
            with suppress(Exception):
                self._call("rm_file", temp)
            raise

    def put_new(self, key: str, data: bytes) -> None:
        if self._scheme != "gs":  # Other libraries may look first and then write, which is no promise.
            raise Unsupported
        self._call("pipe_file", f"{self._root}/{key}", data, size_bytes=len(data), mode="create")

    def delete(self, key: str) -> None:
        self._call("rm_file", f"{self._root}/{key}")

    def keeps_versions(self) -> bool:
        if self._scheme != "gs":
            return False
        bucket = self._call("call", "GET", "b/{}", self._root.partition("/")[0], json_out=True)
        soft_delete_s = int(bucket.get("softDeletePolicy", {}).get("retentionDurationSeconds", 0))
        return bool(bucket.get("versioning", {}).get("enabled") or soft_delete_s)


def _google_storage() -> Any:
    # The class that gcsfs registers also asks a gRPC service what kind each bucket is, which Pail has no use for.
    from gcsfs.core import GCSFileSystem

    # gcsfs logs a traceback for every request that fails.
    logging.getLogger("gcsfs").addHandler(logging.NullHandler())
    is_emulated = os.environ.get("STORAGE_EMULATOR_HOST", "") not in ("", "default")
    options: dict[str, Any] = {"token": "anon"} if is_emulated else {}
    # aiohttp reads the proxy variables only if told to. It then reads ~/.netrc too, so it is not told without need.
    if not {"http", "https"}.isdisjoint(getproxies()):
        given = fsspec.config.conf.get("gcs", {}) | fsspec.config.conf.get("gs", {})
        options["session_kwargs"] = {"trust_env": True, **given.get("session_kwargs", {})}
    return GCSFileSystem(**options, **_UNCACHED)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise Rejected("this kind of storage does not support that") from None
    except Exception as error:
        # gcsfs raises its own HttpError for 401, and a plain OSError for 403.
        if getattr(error, "code", None) in (401, 403) or str(error).startswith("Forbidden"):
            raise PermissionError(str(error)) from None
        raise
