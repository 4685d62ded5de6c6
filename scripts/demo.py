"""Serve `examples/` from the checkout's own environment, and show a marked query's answer. Arguments go to `serve`."""

import os
import shlex
import subprocess
import sys

from environment import PROGRAMS, ROOT, prepare

if __name__ == "__main__":
    variables = prepare()
    os.chdir(ROOT)
    program = PROGRAMS / "withprob"
    query = ["query", "examples", "-f", "examples/italy.rq", "--format", "table"]
    serve = ["serve", "examples", *sys.argv[1:]]
    print((ROOT / "examples" / "italy.rq").read_text(encoding="utf-8"))
    print("$ .venv/bin/withprob", shlex.join(query), flush=True)
    if code := subprocess.call([program, *query], env=variables):
        sys.exit(code)
    print("\n$ .venv/bin/withprob", shlex.join(serve), "  # Ctrl+C stops it", flush=True)
    os.execve(program, [program, *serve], variables)
