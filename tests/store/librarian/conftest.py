import pytest

from tests.scripted_model import ScriptedModel


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        monkeypatch.setenv("PAIL_MODEL_URL", server.url)
        yield server
