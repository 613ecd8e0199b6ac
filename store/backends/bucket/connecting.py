"""Choosing the library that reaches a bucket."""

import os
import re

from pail.format.errors import Refused, excerpt
from pail.store.backends.bucket.client import Client, Rejected, is_s3_express, s3_endpoint, s3_region


def _check_s3_variables() -> None:
    """obstore panics on a malformed one, and s3fs may repeat a key in its error."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"):
        if not re.fullmatch(r"[ -~]*", os.environ.get(name, "")):
            raise Rejected(f"{name} holds a line break or another stray character")
    if not re.fullmatch(r"[\w-]*", s3_region(), re.ASCII):
        raise Rejected(f"{excerpt(s3_region())} is no AWS region")
    url = re.fullmatch(r"https?://([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?(/[\w./~%-]*)?", s3_endpoint(), re.A | re.I)
    if s3_endpoint() and not (url and int((url[2] or ":0")[1:]) < 1 << 16):
        raise Rejected("AWS_ENDPOINT_URL is not a URL such as https://HOST or http://HOST:PORT")


def _has_plain_keys() -> bool:
    return bool(os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY"))


def _environment_is_enough() -> bool:
    """Whether s3fs, which also reads profiles and follows redirects, would reach the same place in the same way."""
    only_for_s3fs = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
    if not _has_plain_keys() or any(name in only_for_s3fs or name.startswith("FSSPEC_S3") for name in os.environ):
        return False
    has_config = os.path.exists(os.path.expanduser(os.environ.get("AWS_CONFIG_FILE", "~/.aws/config")))
    return bool(s3_endpoint() and s3_region()) or (not has_config and bool(s3_endpoint() or s3_region()))


def connect(url: str) -> Client:
    """Import the library for `url` and set it up. This makes no request."""
    if not url.startswith("s3://"):
        from pail.store.backends.bucket.fsspec_client import FsspecClient

        return FsspecClient(url)
    _check_s3_variables()
    choice = os.environ.get("PAIL_S3_CLIENT", "")
    if choice not in ("", "s3fs", "obstore"):
        raise Refused(f"PAIL_S3_CLIENT cannot be {excerpt(choice)}", "use s3fs or obstore, or unset it", "bad_store")
    if choice == "obstore" and not _has_plain_keys():
        hint = "set them, or unset PAIL_S3_CLIENT"
        raise Refused("obstore needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", hint, "bad_store")
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    if choice == "obstore" or (not choice and _environment_is_enough() and not is_s3_express(bucket)):
        try:
            from pail.store.backends.bucket import obstore_client
        except ImportError:
            if choice:
                hint = "install pail-memory[obstore], or unset PAIL_S3_CLIENT"
                raise Refused("obstore is not installed", hint, "bad_store") from None
        else:
            if obstore_client.is_usable():
                return obstore_client.ObstoreClient(bucket, prefix)
    from pail.store.backends.bucket.fsspec_client import S3fsClient

    return S3fsClient(bucket, prefix)
