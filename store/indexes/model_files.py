"""The default model's files: fetched once into Pail's cache, and checked against pinned hashes."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pail.format.errors import Unavailable
from pail.store.indexes.settings import DEFAULT_EMBEDDER, chosen_embedder, is_built_in
from pail.store.indexes.tokenizer import start_loading
from pail.store.reading.store import Progress, Store
from pail.store.system import cache
from pail.store.system.whole_files import replacing

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
SHA256_BY_FILE = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
CONNECT_TIMEOUT_S = 15
# For one file, over all attempts: huggingface_hub starts a broken download again for as long as bytes arrive.
MAX_DOWNLOAD_BYTES = 100 << 20
# On a machine without a network, only one search in this long waits for the download to fail.
RETRY_AFTER_S = 600
# No telemetry, no warnings beside Pail's own notice, and no Xet client, which keeps logs outside Pail's cache.
_HUB_SETTINGS = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "error", "HF_HUB_DISABLE_XET": "1"}
_HINT = "connect once to download it, or set PAIL_EMBED_DIR to a folder with the model, or PAIL_EMBEDDER=none"


def default_model_folder(progress: Progress, *, insist: bool) -> str:
    """Without `insist`, a download that failed a short while ago is not tried again."""
    folder = _folder()
    hub, failed = os.environ.get("HF_ENDPOINT", REPOSITORY), os.path.join(folder, ".failed")
    for name, sha256 in SHA256_BY_FILE.items():
        path = cached_path(name)
        if _is_verified(path, sha256):
            continue
        if not insist and _read(failed) == hub and time.time() - os.path.getmtime(failed) < RETRY_AFTER_S:
            raise _missing("its download failed a few minutes ago")
        try:
            _fetch(name, path, progress)
        except Unavailable:
            raise
        except Exception as error:  # huggingface_hub lets the exceptions of several libraries through.
            _write(failed, hub)
            raise _missing(f"its download failed ({' '.join(str(error).split())[:200]})") from None
    return folder


def _folder() -> str:
    return os.path.join(cache.cache_root(), "models", DEFAULT_EMBEDDER)


def cached_path(name: str) -> str:
    """Where one of the files in `SHA256_BY_FILE` is kept."""
    return os.path.join(_folder(), os.path.basename(name))


def needs_download(model: str) -> bool:
    return is_built_in(model) and not all(_is_verified(cached_path(name), sha) for name, sha in SHA256_BY_FILE.items())


def lacks_model(store: Store) -> bool:
    """Never where onnxruntime is absent, since no download would help."""
    if not needs_download(DEFAULT_EMBEDDER) or store.read(chosen_embedder) != DEFAULT_EMBEDDER:
        return False
    from importlib.util import find_spec

    return find_spec("onnxruntime") is not None


def start_default_tokenizer() -> None:
    """If it was fetched before. Its loading then goes on beside the import of numpy."""
    if _is_verified(cached_path("tokenizer.json"), SHA256_BY_FILE["tokenizer.json"]):
        start_loading(_folder())


def made_once(path: str, make: Callable[[str], object]) -> str:
    """`path`, which is made anew if it is missing or has changed. `make` writes it under the name that it is given."""
    if not _is_verified(path, _read(path + ".verified").partition(" ")[0]):
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(dir=os.path.dirname(path)) as scratch:
            make(made := os.path.join(scratch, os.path.basename(path)))
            _copy(made, path)
            if not _is_verified(path, _sha256(made)):
                raise OSError(f"{path} was replaced meanwhile")
    return path


def _copy(source: str, path: str) -> None:
    with open(source, "rb") as original, replacing(path, durable=True) as copy:
        copy.write(original.read())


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
            if _sha256(path) != sha256:
                return False
            _write(path + ".verified", state)
    except OSError:
        return False
    return True


def _sha256(path: str) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch(name: str, path: str, progress: Progress) -> None:
    """Copy one file to `path`, from Hugging Face's cache on this machine or else from the hub."""
    os.environ.update(_HUB_SETTINGS | os.environ)  # They are read on import. The user's own values stay.
    from tempfile import TemporaryDirectory

    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        n: int

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            self.received_bytes = 0

        def update(self, size_bytes: int) -> None:
            self.n, self.received_bytes = self.n + size_bytes, self.received_bytes + max(0, size_bytes)
            if self.received_bytes > MAX_DOWNLOAD_BYTES:
                raise OSError("the hub sends far more than the file holds")
            progress(f"downloading {DEFAULT_EMBEDDER}, bytes", self.n, self.total or self.n)

    cache.make_private(os.path.dirname(path))
    with TemporaryDirectory(dir=os.path.dirname(path)) as scratch:
        source = hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
        if not isinstance(source, str) or _sha256(source) != SHA256_BY_FILE[name]:
            if hub.is_offline_mode():
                raise _missing("HF_HUB_OFFLINE forbids downloading it")
            # One request fails at once without a network, where the download itself would go on retrying.
            hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, name, revision=REVISION), False, CONNECT_TIMEOUT_S)
            source = hub.hf_hub_download(
                REPOSITORY, name, revision=REVISION, cache_dir=scratch, token=False, library_name="pail", tqdm_class=Bar
            )
            if _sha256(source) != SHA256_BY_FILE[name]:
                raise ValueError(f"{name} does not match its pinned hash")
        _copy(source, path)
