"""The start of the `pail` process."""

import gc
from typing import NoReturn

# Python's default of 700 spends a tenth of a short command on collecting garbage that its imports never made.
ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> NoReturn:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    from pail.cli.main import main

    main()


if __name__ == "__main__":
    main()
