"""A purge looks in all of the user's memories."""

import os

from tests.store.traces import traces


def test_a_value_is_found_and_erased_in_a_project_that_the_user_is_not_in(repository, switched_on, inside, tmp_path):
    data = os.environ["XDG_DATA_HOME"]
    inside(tmp_path, project=False).remember("office", "door_code", "zebra-4711")
    note = inside(shop := repository("shop")).remember(text="The office door takes zebra-4711. The lift is slow.")
    remaining = inside(tmp_path).forget("office", "door_code", all=True, purge=True).remaining
    assert [one["id"] for one in remaining] == [note.id]
    inside(tmp_path).forget(mentions="zebra-4711", purge=True)
    assert traces("zebra-4711", data) == []
    assert [belief.value for belief in inside(shop).list()] == ["The office door takes […]. The lift is slow."]
