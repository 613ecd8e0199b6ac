"""Importing onnxruntime and usearch, which each need something done first."""

import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def onnxruntime() -> Any:
    # Its official builds otherwise send usage events to their maker, and write a device id into the cache.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    is_unsafe = "usearch" in sys.modules and "onnxruntime" not in sys.modules and not usearch.cache_info().currsize
    if is_unsafe and sys.platform == "linux":
        raise ImportError(
            "this program imported usearch first, which crashes onnxruntime; import onnxruntime before it"
        )
    import onnxruntime

    return onnxruntime


@cache
def usearch() -> Any:
    """Its Linux wheel has a copy of the C++ library. Unless the system's is loaded first, onnxruntime crashes."""
    if sys.platform == "linux" and "onnxruntime" not in sys.modules:
        import ctypes

        with suppress(OSError):
            ctypes.CDLL("libstdc++.so.6", os.RTLD_GLOBAL)
    import usearch.compiled

    return usearch.compiled
