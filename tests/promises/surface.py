"""What programs can rely on in the Pail that this Python imports, as lines of text.

At a release, add its lines to the frozen list with `python tests/promises/surface.py`. Never take one out.
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile

import click

import pail
from pail.cli.main import pail as root

FILES = {
    "facts.jsonl": '{"subject": "cy", "predicate": "lives_in", "value": "Kyiv"}\n',
    "facts.csv": "subject,predicate,value\ndi,lives_in,Pune\n",
    "statements.jsonl": '{"subject": "user", "predicate": "diet", "value": "vegan", "evidence": "vegan"}\n{}\n',
    "rules.dl": "reach: reports_to(X, Y) :- manager(X, Y).\n",
    "schema.json": '{"height": {"type": "number"}}',
}
# Between them, these print every field. Each runs with --json, in this order, on one store.
SESSION = """
init
remember|user|lives_in|Lima|--at|2020-01-01|--id|lima
remember|user|lives_in|Oslo|--id|oslo|--until|+9y|--meta|{"a": 1}
remember|user|timezone|CET|--because|oslo|--id|zone
remember|A turn|--thread|chat
remember|I am vegan|--statements|statements.jsonl
remember|--batch|facts.jsonl
remember|ana|manager|bo
remember|ana|works_at|Acme
remember|acme inc|goal|grow
remember|user|name|Al|--pending|--id|p1|--until|+9y|--meta|{"reason": "heard"}
remember|user|name|Bea|--pending|--id|p2
remember|user|goal|rest|--agent|coder
remember|user|daily_step_goal|many
remember|user|lives_in
recall|-s|user
recall|Oslo|--mode|keyword
recall|-s|nobody|-e
recall|--store|absent
show|ana
brief
schema|set|stage|--allowed|won
schema|list
schema|dump
schema|load|schema.json
rules|add|rules.dl
rules|list|--history
recall|-p|reports_to
query|reports_to(ana, Who)
why|reports_to(ana, bo)
why|reports_to(ana, cy)
why|diet(user, vegan)
why|--id|lima
pending|list
pending|accept|p1
pending|reject|p2
forget|user|lives_in|Paris
forget|user|lives_in|Oslo
forget|ana|manager|bo
forget|cy|--all|--purge|--dry-run
history|user
list|--ended
agent|list
agent|remove|coder
agent|prune
import|facts.csv
export|out.jsonl
export|bundle|--to|okf
lint
maintain
compact
sync|copy|--create
rules|remove|reach
stats
man|recall
completions|bash
"""


def commands(command=root, path="pail"):
    yield f"command {path}"
    for position, argument in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"command {path} argument {position}"
        yield from (f"command {path} argument {position} {one}" for one in getattr(argument.type, "choices", ()))
    for option in (p for p in command.params if isinstance(p, click.Option)):
        for name in (*option.opts, *option.secondary_opts):
            yield f"command {path} {name} {'flag' if option.is_flag else 'values' if option.multiple else 'value'}"
            yield from (f"command {path} {name} {choice}" for choice in getattr(option.type, "choices", ()))
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def fields(value, path):
    kinds = {dict: "object", list: "list", str: "text", bool: "boolean", type(None): "null"}
    yield f"{path} is {kinds.get(type(value), 'number')}"
    if isinstance(value, dict):
        yield from (line for name, inner in value.items() for line in fields(inner, f"{path}.{name}"))
    elif isinstance(value, list):
        yield from (line for inner in value for line in fields(inner, f"{path}[]"))


def run(folder, *arguments, stdin=b""):
    env = {**os.environ, "PAIL_STORE": "store", "PAIL_EMBEDDER": "none", "XDG_CACHE_HOME": f"{folder}/cache"}
    command = [sys.executable, "-m", "pail", *arguments]
    return subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, timeout=300)


def results(folder):
    for name, text in FILES.items():
        with open(os.path.join(folder, name), "w") as file:
            file.write(text)
    for step in SESSION.strip().splitlines():
        arguments = step.split("|")
        done = run(folder, "--json", *arguments)
        yield f"exit {done.returncode} from {' '.join(arguments)}"
        name = " ".join(arguments[: 2 if isinstance(root.get_command(None, arguments[0]), click.Group) else 1])
        for line in done.stdout.splitlines():
            yield from fields(json.loads(line), f"json {name} ")
        if done.returncode > 1:
            error = json.loads(done.stderr.splitlines()[-1])
            yield f"error {error['error']['code']} from {' '.join(arguments)}"
            yield from fields(error, "json stderr ")


def tools(folder, *flags):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    stdin = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode()
    replies = map(json.loads, run(folder, "mcp", *flags, stdin=stdin).stdout.splitlines())
    for tool in next(reply for reply in replies if reply.get("id") == 2)["result"]["tools"]:
        path, schema = " ".join(["mcp", *flags, tool["name"]]), tool["inputSchema"]
        yield f"{path} requires {sorted(schema.get('required', ()))}"
        for name, shape in schema["properties"].items():
            for one in shape.get("anyOf", [shape]):
                types = one["type"] if isinstance(one["type"], list) else [one["type"]]
                yield from (f"{path} {name} {kind}" for kind in (*types, *one.get("enum", ())))


def parameters(function, path):
    """A keyword that `**options` took may become a parameter of its own, so tests call those by name."""
    yield path
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield f"{path} takes any number"
        elif parameter.kind != parameter.VAR_KEYWORD and parameter.name != "self":
            if parameter.kind != parameter.KEYWORD_ONLY:
                yield f"{path} {parameter.name} at {position}"
            yield f"{path} {parameter.name} by name"
            if isinstance(parameter.default, str | int | tuple | None):
                yield f"{path} {parameter.name} = {parameter.default!r}"


def python(folder):
    yield from (f"python pail.{name}" for name in pail.__all__)
    for name in ("Refused", "NoStore", "Unavailable", "Damaged"):
        yield f"python {name}.exit_code = {getattr(pail, name).exit_code}"
        yield from parameters(getattr(pail, name), f"python {name}")
    yield from parameters(pail.Memory, "python Memory")
    memory = pail.Memory(os.path.join(folder, "store"), on_warning=lambda message: None)
    for name in (name for name in dir(memory) if not name.startswith("_")):
        member = getattr(memory, name)
        yield from parameters(member, f"python Memory.{name}") if callable(member) else [f"python Memory.{name}"]
    samples = {
        "remember": memory.remember("ana", "manager", "bo"),
        "remember pending": memory.remember("ana", "name", "Ana", pending=True, id="p3"),
        "remember_batch": memory.remember_batch([]),
        "remember_statements": memory.remember_statements("Hello", []),
        "recall": memory.recall(subject="ana")[0],
        "history": memory.history("ana")[0],
        "forget": memory.forget("ana", "name", "Bo"),
        "show": memory.show("ana"),
        "brief": memory.brief(),
        "schema": memory.schema()[0],
        "rules_add": memory.rules_add(FILES["rules.dl"])[0],
        "query": memory.query("manager(ana, Who)")[0],
        "why": memory.why("manager(ana, bo)"),
        "pending_list": memory.pending_list()[0],
        "pending_reject": memory.pending_reject("p3"),
        "agent_list": memory.agent_list()[0],
        "import_": memory.import_(os.path.join(folder, "facts.csv")),
        "export": memory.export(os.path.join(folder, "out.csv")),
        "lint": memory.lint()[0],
        "compact": memory.compact(vectors=False),
        "sync": memory.sync(os.path.join(folder, "copy")),
    }
    for name, result in samples.items():
        names = result._fields if isinstance(result, tuple) else result.as_dict()
        yield from (f"python {name} result .{field}" for field in (*names, "as_dict") if hasattr(result, field))
        if isinstance(result, tuple):
            yield from (f"python {name} result [{at}] is {field}" for at, field in enumerate(result._fields))


def surface(folder):
    return {*commands(), *results(folder), *tools(folder), *tools(folder, "--typed"), *python(folder)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        print(*sorted(surface(scratch)), sep="\n")
