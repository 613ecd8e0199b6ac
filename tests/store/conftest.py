import pytest


@pytest.fixture(params=["wal", "segment"])
def settle(request, memory):
    """Leaves what was written in the WAL, or compacts it: every answer must be the same."""
    return memory.compact if request.param == "segment" else lambda: None
