"""Many real writers at once. PAIL_TEST_WRITES makes the run with killed processes longer."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pail import Memory
from pail.format.errors import Unavailable
from tests.store.backends import crowd

WRITES = int(os.environ.get("PAIL_TEST_WRITES", "150"))
CONCURRENT_WRITERS = 200


def test_killed_writers_compactors_and_readers_lose_nothing(location, tmp_path):
    done = crowd.run(location, tmp_path, WRITES)
    print(done)
    assert done["kills"] >= 5
    if "://" not in location:
        assert not [name for _, _, names in os.walk(location) for name in names if "tmp" in name]


def test_two_hundred_writers_on_one_bucket_lose_nothing(bucket_url, s3_client):
    Memory.init(bucket_url)
    writers = [Memory(bucket_url) for _ in range(CONCURRENT_WRITERS)]
    attempts = []
    together = threading.Barrier(CONCURRENT_WRITERS)

    def write(number):
        together.wait()
        for _ in range(3):
            attempts.append(number)
            with suppress(Unavailable):
                return writers[number].remember(f"agent {number}", "number", number, id=f"write-{number}")
        raise AssertionError(f"writer {number} never got through")

    with ThreadPoolExecutor(CONCURRENT_WRITERS) as pool:
        list(pool.map(write, range(CONCURRENT_WRITERS)))
    print(len(attempts), "attempts")
    assert sorted(belief.value for belief in Memory(bucket_url).recall()) == list(range(CONCURRENT_WRITERS))
