"""The start of the `pail` process."""

import gc
import os
from typing import NoReturn

# Python's default of 700 spends a tenth of a short command on collecting garbage that its imports never made.
ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> NoReturn:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    # Or numpy's idle threads spin for a while after its import, on the core that would load the tokenizer.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    from pail.cli.process import main

    main()


if __name__ == "__main__":
    main()
