"""What some tests need from outside the repository. Where it is missing they skip, but in CI they fail."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(relative_path):
    """A file or folder under `../shared`."""
    path = SHARED / relative_path
    if not path.exists():
        missing(f"../shared/{relative_path} is not there")
    return path


def program(name):
    """The path of a program, from this Python's environment or the PATH."""
    found = shutil.which(name, path=str(Path(sys.executable).parent)) or shutil.which(name)
    if found is None:
        missing(f"{name} is not installed")
    return found


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI may not skip", pytrace=False)
    pytest.skip(reason)
