"""Make the checkout's own virtual environment, `.venv`, with the pinned versions. Needs only the standard library."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PROGRAMS = FOLDER / ("Scripts" if os.name == "nt" else "bin")


def prepare(requirement: str) -> dict[str, str]:
    """Install `requirement` unless that has been done, and give the variables of the activated environment."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"withprob needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if not (PROGRAMS / ("pip.exe" if os.name == "nt" else "pip")).exists():
        venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
    wanted = hashlib.sha256(f"{ROOT} {requirement}".encode())
    for name in ("pyproject.toml", "constraints.txt"):
        wanted.update((ROOT / name).read_bytes())
    stamp = FOLDER / f"installed-{wanted.hexdigest()[:16]}"
    if not stamp.exists():
        print(f"Installing into {FOLDER}. This takes a minute or two, once.", file=sys.stderr)
        options = ["--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt", "--editable"]
        if subprocess.call([PROGRAMS / "python", "-m", "pip", "install", *options, requirement], cwd=ROOT):
            sys.exit("The installation failed; pip's message is above.")
        for earlier in FOLDER.glob("installed-*"):
            earlier.unlink()
        stamp.touch()
    return {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"}
