"""Run the tests in the checkout's own environment. Arguments go to pytest."""

import subprocess
import sys

from environment import PROGRAMS, ROOT, prepare

if __name__ == "__main__":
    variables = prepare("dev")
    # Two test processes that each start a thread per core would mostly wait for each other.
    variables.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    pytest = [PROGRAMS / "python", "-m", "pytest", "--numprocesses=2", "--dist=loadfile", "-ra"]
    sys.exit(subprocess.call([*pytest, *sys.argv[1:]], cwd=ROOT, env=variables))
