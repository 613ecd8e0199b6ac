"""The default model's files: downloaded once into the cache, and checked against pinned hashes."""

import os
import time
from contextlib import suppress

from pail.format.errors import Unavailable
from pail.store.indexes.settings import DEFAULT_EMBEDDER
from pail.store.reading.store import Progress
from pail.store.system import cache

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The path in the repository, the size and the SHA-256 of each file.
PINNED = (
    ("onnx/model_quantized.onnx", 22_972_370, "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
    ("tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
)
DOWNLOAD_TIMEOUT_S = 15
# On a machine without a network, only one search in this long waits for the download to fail.
RETRY_AFTER_S = 600
_CHUNK_BYTES = 1 << 18
_HINT = "connect once to download it, or set PAIL_EMBED_DIR to a folder with the model, or PAIL_EMBEDDER=none"


def default_model_folder(progress: Progress, *, insist: bool) -> str:
    """Without `insist`, a download that failed a short while ago is not tried again."""
    folder = os.path.join(cache.cache_root(), "models", DEFAULT_EMBEDDER)
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    failed = os.path.join(folder, ".failed")
    for source, size_bytes, sha256 in PINNED:
        path = os.path.join(folder, os.path.basename(source))
        if _is_verified(path, sha256):
            continue
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
            raise _missing("HF_HUB_OFFLINE forbids downloading it")
        if not insist and _read(failed) == hub and time.time() - os.path.getmtime(failed) < RETRY_AFTER_S:
            raise _missing("its download failed a few minutes ago")
        try:
            _download(f"{hub}/{REPOSITORY}/resolve/main/{source}", path, size_bytes, sha256, progress)
        except Unavailable:
            _write(failed, hub)
            raise
    return folder


def _missing(cause: str) -> Unavailable:
    return Unavailable(f"the model {DEFAULT_EMBEDDER} is not on this machine, and {cause}", _HINT, "model_unavailable")


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _write(path: str, text: str) -> None:
    with suppress(OSError), open(path, "w") as file:
        file.write(text)


def _is_verified(path: str, sha256: str) -> bool:
    """Hashing costs a search 5%, so it is done again only when the file's size or time has changed."""
    try:
        status = os.stat(path)
        state = f"{sha256} {status.st_size} {status.st_mtime_ns}"
        if _read(path + ".verified") != state:
            import hashlib

            with open(path, "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                    return False
            _write(path + ".verified", state)
    except OSError:
        return False
    return True


def _download(url: str, path: str, size_bytes: int, sha256: str, progress: Progress) -> None:
    import hashlib
    from http.client import HTTPException
    from urllib.request import urlopen

    temp = f"{path}.{os.urandom(8).hex()}.part"
    hashed = hashlib.sha256()
    try:
        cache.make_private(os.path.dirname(path))
        with urlopen(url, timeout=DOWNLOAD_TIMEOUT_S) as response, open(temp, "wb") as file:
            while file.tell() <= size_bytes and (chunk := response.read(_CHUNK_BYTES)):
                file.write(chunk)
                hashed.update(chunk)
                progress(f"downloading {DEFAULT_EMBEDDER}, bytes", file.tell(), size_bytes)
            file.flush()
            os.fsync(file.fileno())
        if hashed.hexdigest() != sha256:
            raise _missing(f"the download of {os.path.basename(path)} does not match its pinned hash")
        os.replace(temp, path)
    except (OSError, HTTPException, ValueError) as error:
        raise _missing(f"its download failed ({getattr(error, 'reason', error)})") from None
    finally:
        cache.remove(temp)
