import io
import time

import pytest

from pail import Memory


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    """Dates without a zone are local time."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def other(tmp_path):
    """A second, fresh store."""
    return Memory.init(tmp_path / "other", on_warning=lambda message: None)


@pytest.fixture
def load(memory):
    """Imports text or bytes into `memory`."""
    return lambda data, **options: memory.import_(
        io.BytesIO(data.encode() if isinstance(data, str) else data), **options
    )


@pytest.fixture
def facts(memory):
    return lambda **filters: [(b.subject, b.predicate, b.value) for b in memory.list(**filters)]
