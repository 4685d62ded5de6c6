import io
import shlex
import sys
from dataclasses import dataclass

import pytest

from support.clubs import clubs
from withprob.app.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def withprob(monkeypatch, capfdbinary):
    """Runs a command line in this process, which saves a second of imports each time."""

    def run(line, *arguments, stdin=b"", code=0):
        monkeypatch.setattr(sys, "argv", ["withprob", *shlex.split(line), *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capfdbinary.readouterr()
        outcome = Outcome(ending.value.code or 0, out.decode(), err.decode())
        assert outcome.code == code, outcome
        return outcome

    return run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a small graph in `clubs.ttl`."""
    (tmp_path / "clubs.ttl").write_text(clubs())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def learned(folder, withprob):
    withprob("learn clubs.ttl --name tastes --key :Person --predict :likes --method svd --rank 4")
    return folder
