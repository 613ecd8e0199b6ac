import pytest

from pail import Memory
from pail.format.segment.reader import Segment


@pytest.fixture
def counted_brief(monkeypatch):
    """The brief of a store that is opened afresh, and how many records of its segments were parsed for it."""
    parse = Segment.parse

    def run(location):
        entries = []
        with monkeypatch.context() as patch:
            patch.setattr(Segment, "parse", lambda *given: entries.append(parse(*given)) or entries[-1])
            return Memory(location).brief(), sum(map(len, entries))

    return run
