import pickle

import pytest

from pail.store.system import clock


@pytest.fixture(params=["private", "team"])
def project(request, repository, inside, switched_on):
    return inside(repository("app"), **{"project": True} if request.param == "team" else {})


def values(memory):
    return {belief.value for belief in memory.list()}


def test_the_log_covers_both_stores_and_an_undo_finds_the_right_one(project):
    first = project.remember("app", "runs_on", "GKE")
    second = project.remember("user", "lives_in", "Oslo", personal=True)
    assert [(e.write, e.store) for e in project.log()] == [(second.write, "personal"), (first.write, "project")]
    assert project.undo(last=True).store == "personal" and values(project) == {"GKE"}
    assert project.undo(first.write).store == "project" and values(project) == set()


def test_since_covers_the_personal_memory_too(project):
    start = clock.now()
    project.remember_batch({"text": f"note {n}"} for n in range(300))
    project.remember("user", "lives_in", "Oslo", personal=True)
    project.undo(since=start)
    assert values(project) == set()


def test_a_result_keeps_its_write_when_it_is_told_its_store(project):
    loaded = project.remember_batch([{"text": "hi"}])
    for result in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert result == (1, 0, 0) and (result.write, result.store) == (project.log()[0].write, "project")
