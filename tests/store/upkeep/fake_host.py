"""Stands in for `claude`. It logs each call, and does as FAKE_HOST says."""

import json
import os
import subprocess
import sys
import time

prompt, mode = sys.stdin.read(), os.environ.get("FAKE_HOST", "")
pairs = [json.loads(line) for line in prompt.splitlines() if line.startswith("{")]
child = subprocess.Popen(["sleep", "600"])
call = {"pairs": pairs, "prompt": prompt, "cwd": os.getcwd(), "files": os.listdir(), "pids": [os.getpid(), child.pid]}
with open(os.environ["FAKE_HOST_LOG"], "a+") as log:
    is_first = log.tell() == 0
    print(json.dumps(call | {"arguments": sys.argv[1:]}), file=log)
if mode.isdigit():
    os.kill(os.getppid(), int(mode))
if mode == "hangs" or mode.isdigit():
    time.sleep(600)
if mode == "logged out" or (mode == "fails later" and not is_first):
    sys.exit("Not logged in")
verdicts = {pair["pair"]: "replaced" if "now" in pair["later"].get("note", "") else "both" for pair in pairs}
print(mode.removeprefix("says ") if mode.startswith("says ") else f"Here:\n```json\n{json.dumps(verdicts)}\n```")
