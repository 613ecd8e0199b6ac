"""Claims on real storage. PAIL_TEST_RACE=50,200 runs the race with 50 processes and 200 jobs."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pail import Memory
from pail.cli.tools.toolbox import Toolbox
from pail.format.errors import Refused
from pail.store.backends.bucket.fsspec_client import S3fsClient
from tests.proxy import LOSE_REPLY

PROCESSES, JOBS = map(int, os.environ.get("PAIL_TEST_RACE", "4,12").split(","))
WORKER = """
import sys
from pail import Memory
from pail.format.errors import Refused

memory = Memory(sys.argv[1], on_warning=lambda message: None)
memory.stats()
print(flush=True)
sys.stdin.read()
taken, refusals = set(), 0
for job in (f"job-{number}" for number in range(int(sys.argv[3]))):
    try:
        if job not in taken:
            memory.remember(job, "owner", sys.argv[2], if_absent=True)
            print(job)
    except Refused as error:
        assert error.code == "condition_failed" and error.facts["holds"]["value"] != sys.argv[2], error
        taken, refusals = {belief.subject for belief in memory.list()}, refusals + 1
print(refusals)
"""


def refusal(memory, *said, **how):
    with pytest.raises(Refused) as caught:
        memory.remember(*said, **how)
    return caught.value


def test_processes_that_race_for_jobs_win_each_once(location):
    memory = Memory.init(location)
    command = [sys.executable, "-c", WORKER, location]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {f"w{n}": subprocess.Popen([*command, f"w{n}", str(JOBS)], **pipes) for n in range(PROCESSES)}
    for worker in workers.values():
        worker.stdout.readline()
    for worker in workers.values():
        worker.stdin.close()
    won, refusals = [], 0
    for name, worker in workers.items():
        with worker:
            *jobs, refused = worker.stdout.read().split()
        won, refusals = won + [(job, name) for job in jobs], refusals + int(refused)
    assert {worker.returncode for worker in workers.values()} == {0}
    assert sorted(job for job, _ in won) == sorted(f"job-{job}" for job in range(JOBS))
    assert sorted(won) == sorted((belief.subject, belief.value) for belief in memory.list(ended=True))
    assert not [finding for finding in memory.lint() if finding.code == "conflict"]
    print(len({name for _, name in won}), "processes won jobs, and", refusals, "claims were refused")


def test_a_claim_is_stored_only_if_its_condition_is_met(memory):
    assert refusal(memory, "job", "owner", "ana", if_value="bo").facts["holds"] is None
    assert memory.remember("job", "owner", "ana", if_absent=True, dry_run=True).change == "stated"
    assert memory.remember("job", "owner", "ana", if_absent=True, until="+1h").change == "stated"
    for how in ({"if_absent": True}, {"if_value": "bo"}):
        error = refusal(memory, "JOB", "owner", "ana", **how)
        assert (error.code, error.facts["holds"]["value"]) == ("condition_failed", "ana")
    assert memory.remember("job", "owner", "ana", if_value="Ana", until="2999-01-01").change == "confirmed"
    assert [belief.valid_to[:4] for belief in memory.list()] == ["2999"]
    assert memory.remember("job", "owner", False, if_value="ana").ended == ["ana"]
    assert refusal(memory, "job", "owner", 1, if_value=0).code == "condition_failed"
    assert memory.remember("job", "owner", 1, if_value=False).change == "replaced"
    assert {finding.code for finding in memory.lint()} == {"undeclared_predicate"}


def test_the_command_says_what_holds(pail, memory):
    memory.remember("job", "tries", 1)
    error = json.loads(pail("remember", "job", "tries", 3, "--if", 2, "--json", code=3).stderr)["error"]
    assert (error["code"], error["holds"]["value"]) == ("condition_failed", 1)
    pail("remember", "job", "tries", 2, "--if", 1)
    assert [belief.value for belief in memory.list()] == [2]


@pytest.mark.parametrize(("tool", "typed"), [("memory_add", False), ("remember", True)])
def test_a_tool_makes_claims(store, tool, typed):
    box = Toolbox(lambda warn: Memory(store, on_warning=warn), typed=typed)
    tries = [("ana", {"if_absent": True}), ("bo", {"if_absent": True}), ("bo", {"if_value": "cy"})]
    tries += [("done", {"if_value": "ana"})]
    replies = [box.call(tool, {"subject": "job", "predicate": "owner", "value": value, **how}) for value, how in tries]
    assert [reply.is_error for reply in replies] == [False, True, True, False]
    assert "is 'ana'" in replies[1].text


def test_a_retry_with_its_id_wins_while_its_value_holds(memory):
    for _ in range(2):
        assert memory.remember("job", "owner", "ana", if_absent=True, id="mine").id == "mine"
    memory.forget("job", "owner", "ana")
    assert refusal(memory, "job", "owner", "ana", if_absent=True, id="mine").code == "condition_failed"


@pytest.mark.parametrize(
    "how", [{"if_value": "bo"}, {"at": "2020-01-01"}, {"starts": "+1d"}, {"pending": True}, {"add": True}]
)
def test_what_cannot_be_a_claim_is_refused(memory, how):
    assert refusal(memory, "job", "owner", "ana", if_absent=True, **how).code == "bad_arguments"
    assert refusal(memory, text="Ana has the job.", if_absent=True).code == "bad_arguments"
    assert not list(memory.list())


def test_a_guess_that_would_wait_for_review_does_not_win(memory):
    memory.remember("job", "owner", "ana")
    assert refusal(memory, "job", "owner", "bo", if_value="ana", source="agent_inferred").code == "would_wait"
    assert not memory.pending_list()


def test_a_claim_whose_reply_is_lost_still_knows_that_it_won(proxy, bucket_url, s3_client):
    memory, verdicts = Memory.init(bucket_url), [LOSE_REPLY]
    proxy.interfere = lambda method, path: (
        verdicts.pop() if verdicts and method == "PUT" and path.endswith("000001") else None
    )
    assert memory.remember("job", "owner", "ana", if_absent=True).change == "stated"
    assert not verdicts


def test_a_service_without_conditional_writes_is_refused(proxy, bucket_url, s3_client):
    memory = Memory.init(bucket_url)
    proxy.interfere = lambda method, path: (501, "NotImplemented") if method == "PUT" else None
    assert refusal(memory, "job", "owner", "ana", if_absent=True).code == "no_claims"


def test_a_service_that_ignores_the_condition_is_refused(bucket_url, monkeypatch):
    monkeypatch.setenv("PAIL_S3_CLIENT", "s3fs")
    monkeypatch.setattr(S3fsClient, "put_new", lambda client, key, data: client.put(key, data, len(data)))
    memory = Memory.init(bucket_url)
    assert refusal(memory, "job", "owner", "ana", if_absent=True).code == "no_claims"
    assert not list(memory.list())


def test_other_storage_is_refused(memory, monkeypatch, tmp_path):
    def link(source, target):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", link)
    for one in (memory, Memory.init(f"memory://{tmp_path.name}/claims")):
        assert refusal(one, "job", "owner", "ana", if_absent=True).code == "no_claims"
        assert not list(one.list())


def test_the_queue_in_the_docs_does_each_job_once(store, memory):
    page = (Path(__file__).parents[3] / "docs/storage.md").read_text()
    script = f'pail() {{ "{sys.executable}" -m pail "$@"; }}\n' + re.search(r"```sh\n(for job .*?)```", page, re.S)[1]
    environments = [os.environ | {"PAIL_STORE": str(store), "me": me} for me in ("w1", "w2")]
    workers = [
        subprocess.Popen(["sh", "-c", script], env=one, stdout=subprocess.PIPE, text=True) for one in environments
    ]
    done = [job for worker in workers for job in re.findall(r"works on (\S+)", worker.communicate()[0])]
    assert sorted(done) == ["job-1", "job-2", "job-3"]
    assert [(belief.value, belief.valid_to) for belief in memory.list()] == [("done", None)] * 3


@pytest.mark.parametrize(("held", "given"), [("1234", 1234), (3, "3")])
def test_a_number_meets_a_condition_whether_or_not_it_came_as_text(memory, held, given):
    memory.remember("job", "owner", held)
    assert memory.remember("job", "owner", "done", if_value=given).change == "replaced"
