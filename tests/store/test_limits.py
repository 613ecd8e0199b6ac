"""Input at and over each limit of docs/limits.md is taken or refused within a cap on memory and processor time."""

import subprocess
import sys

import pytest

CAP_CPU_S = 10
CAP_BYTES = 1 << 30

PRELUDE = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, ({CAP_CPU_S}, {CAP_CPU_S}))
resource.setrlimit(resource.RLIMIT_DATA, ({CAP_BYTES}, {CAP_BYTES}))
from pail import Memory
from pail.format.errors import Refused
MIB = 1 << 20
memory = Memory("store")
memory.remember("ana", "likes", "tea")

def nested(depth):
    value = 1
    for _ in range(depth):
        value = dict(a=value)
    return value

def imported(name, text):
    with open(name, "w") as file:
        file.write(text)
    memory.import_(name)

def note(value):
    memory.remember("ana", "note", value), memory.compact(), memory.recall("tea note"), memory.brief(), memory.lint()

def line(size):
    return '{{"subject": "a", "predicate": "p", "value": 1, "meta": {{"a": "%s"}}}}\\n' % ("x" * size)

def rule(body):
    memory.rules_add("r(X) :- likes(X, Y), %s." % body)

for expression in sys.argv[1:]:
    try:
        eval(expression)
        print("taken")
    except Refused:
        print("refused")
"""

# For each limit: what is taken, and what is refused.
CASES = {
    "name": (
        ["memory.remember('s' * 1024, 'p' * 1024, 1, id='i' * 1024)", "Memory('store', agent='a' * 1024).recall('a')"],
        [
            "memory.remember('s' * 1025, 'p', 1)",
            "memory.remember('s', 'p' * 16 * MIB, 1)",
            "Memory('store', agent='a' * 1025)",
        ],
    ),
    "value of one word": (["note('a' * MIB)"], ["note('a' * (MIB + 1))", "note('é' * 32 * MIB)"]),
    "value of many words": (["note('tea ' * (MIB // 4))"], []),
    "value without spaces": (["note('茶' * (MIB // 3))"], []),
    "value like a secret": (["note('://a:sk-eyJ.eyJ-' * (MIB // 16))"], []),
    "integer": (["memory.remember('a', 'p', 2**63 - 1)"], ["memory.remember('a', 'p', 10**100_000)"]),
    "meta": (
        ["memory.remember('a', 'p', 1, meta=nested(32))"],
        [f"memory.remember('a', 'p', 1, meta=nested({depth}))" for depth in (33, 100_000)],
    ),
    "line": (["imported('a.jsonl', line(15 * MIB))"], ["imported('b.jsonl', line(40 * MIB))"]),
    "JSON file": ([], ["imported('a.json', '[' * MIB)", "imported('b.json', '[%s]' % line(40 * MIB))"]),
    "table": (
        ["imported('a.csv', 'title\\n' * 50 + 'subject,predicate,value\\na,p,' + 'x' * MIB)"],
        ["imported('b.csv', 'subject,predicate,value\\na,p,\"' + 'x' * 20 * MIB)", "imported('c.csv', ',' * MIB)"],
    ),
    "query": (
        [
            "memory.recall(' '.join(f'w{n}' for n in range(50_000)))",
            "memory.recall('a' * 20_000)",
            "memory.recall('茶' * 100_000)",
            "memory.recall('a_' * 50_000)",
        ],
        [],
    ),
    "conditions": (["rule(', '.join(['likes(X, Y)'] * 99))"], ["rule(', '.join(['likes(X, Y)'] * 100))"]),
    "expression": (
        ["rule('Z = 1' + ' + 1' * 90)"],
        ["rule('Z = 1' + ' + 1' * 50_000)", "rule('Z = ' + '(' * 50_000 + '1' + ')' * 50_000)"],
    ),
    "conclusions": (
        ["memory.rules_add('n(X, 0) :- likes(X, Y). n(X, B) :- n(X, A), B = A + 1.')"],
        ["list(memory.query('n(X, N)'))"],
    ),
    "proof": (["memory.why('likes(ana, tea)', depth=64)"], ["memory.why('likes(ana, tea)', depth=65)"]),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to its cap on memory")
@pytest.mark.parametrize("limit", CASES)
def test_input_at_a_limit_is_taken_and_input_over_it_refused(store, limit):
    taken, refused = CASES[limit]
    command = [sys.executable, "-c", PRELUDE, *taken, *refused]
    done = subprocess.run(command, cwd=store.parent, capture_output=True, text=True)
    assert done.stdout.split() == ["taken"] * len(taken) + ["refused"] * len(refused), done.stderr[-1000:]
