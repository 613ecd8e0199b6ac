"""`maintain` through real hosts from npm, against a scripted model. See tests/cli/hosts/test_real_hosts.py."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.hosts import offline_model
from tests.cli.hosts.conftest import Machine
from tests.cli.hosts.test_real_hosts import HOSTS, installed, offline, texts

OLD, NEW = "The staging database listens on port 5433", "The staging database listens on port 6001 now"


def processes_with(home):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path.parent.name] if f"HOME={home}".encode() in path.read_bytes().split(b"\0") else []
    return found


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_a_host_judges_with_nothing_of_its_own_switched_on(tmp_path, monkeypatch, name):
    host, machine = HOSTS[name], Machine(tmp_path)
    folder = os.path.dirname(installed(host.program))
    for path, text in host.files.items():
        machine.save(path, text)
    machine.pail("setup", name, "--capture")
    private = tmp_path / "private.txt"
    private.write_text("Words from a file")
    machine.pail("remember", OLD, "--source", "agent_inferred", "--at", "2020-01-01")
    machine.pail("remember", f"{NEW} @{private} ")
    # Pail's hooks and its MCP server all start through this program.
    starts = tmp_path / "starts"
    logging = f"import sys\nprint(sys.argv[1], file=open({str(starts)!r}, 'a'), flush=True)\n"
    machine.program.write_text(machine.program.read_text().replace("import sys\n", logging))
    model = tmp_path / "model.py"
    model.write_text(Path(offline_model.__file__).read_text().replace(offline_model.REPLY, r"{\"1\": \"replaced\"}"))
    monkeypatch.setattr(offline_model, "__file__", str(model))

    maintain = [str(machine.program), "maintain", "--apply", "--json", "--model", f"host:{name}"]
    command = ["sh", "-c", 'PATH="$0:$PATH" exec "$@"', folder, *maintain]
    env = {key: value for key, value in host.env.items() if key != "GEMINI_CLI_TRUST_WORKSPACE"}
    first, second = offline(machine, [command, command], machine.home, env | {"PAIL_MODEL_TIMEOUT": "60"})

    assert [(a["change"], a["value"]) for a in map(json.loads, first["out"].splitlines())] == [("retracted", OLD)]
    (request,) = first["requests"]
    sent = "".join(texts(request))
    assert sent.count(OLD) == sent.count(NEW) == 1 and "Words from a file" not in sent
    tools = [one for tool in request.get("tools", ()) for one in tool.get("functionDeclarations", [tool])]
    assert [tool.get("name", tool) for tool in tools] == []
    assert (second["requests"], second["out"]) == ([], "")
    assert starts.read_text().split() == ["maintain", "maintain"]
    assert processes_with(machine.home) == []
    assert [path for path, data in machine.files().items() if OLD.encode() in data] == []
