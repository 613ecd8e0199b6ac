import pytest

from pail import Unavailable
from pail.store.indexes.embedders import open_embedder
from pail.store.indexes.settings import model_key, prefixes_of


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/embeddings"])
def test_a_query_string_stays_at_the_end_of_the_url(memory, endpoint, monkeypatch, path):
    endpoint.path = "/v1/embeddings?api-version=2024/10"
    monkeypatch.setenv("PAIL_EMBED_URL", f"http://127.0.0.1:{endpoint.server_port}{path}?api-version=2024/10")
    memory.remember(text="my car")
    assert [belief.value for belief in memory.recall("car", mode="vector")] == ["my car"]


@pytest.mark.parametrize("most", [32, 10, 1])
def test_requests_shrink_to_what_a_server_takes(memory, endpoint, most):
    endpoint.MAX_TEXTS = most
    memory.remember_batch({"text": f"memo {number}"} for number in range(100))
    assert memory.compact(full=True).embedded == 100
    assert memory.recall("memo 57", mode="vector")[0].value == "memo 57"


def test_a_server_that_refuses_everything_is_not_asked_for_each_text(memory, endpoint):
    embedder = open_embedder(memory._store, "scripted")
    endpoint.requests_left = 0
    with pytest.raises(Unavailable, match="400"):
        embedder.embed(["memo"] * 100)
    assert endpoint.requests_left == -6


@pytest.mark.parametrize(
    ("name", "query", "stored"),
    [
        ("nomic-embed-text:v1.5", "search_query: where", "search_document: here"),
        ("intfloat/multilingual-E5-large", "query: where", "passage: here"),
        ("multilingual-e5-large-instruct", "where", "here"),
        ("text-embedding-3-small", "where", "here"),
    ],
)
def test_a_model_gets_the_prefixes_that_it_was_trained_with(memory, endpoint, name, query, stored):
    open_embedder(memory._store, name).embed(["where", "here"], queries=1)
    assert endpoint.texts[-2:] == [query, stored]


def test_vectors_that_were_made_without_the_prefix_are_not_used(monkeypatch):
    names = ("nomic-embed-text", "mxbai-embed-large", "all-MiniLM-L6-v2")
    now = list(map(model_key, names))
    monkeypatch.setattr("pail.store.indexes.settings.prefixes_of", lambda name: prefixes_of(""))
    assert [key == model_key(name) for key, name in zip(now, names, strict=True)] == [False, True, True]
