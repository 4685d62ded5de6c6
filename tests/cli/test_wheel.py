import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.endpoint import EXAMPLES, endpoint

ROOT = Path(__file__).parents[2]
FOLDERS = ("app", "grammar", "models")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that the checkout gets no build folder."""
    copy = tmp_path_factory.mktemp("copy")
    for folder in (*FOLDERS, "examples"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=copy, check=True, capture_output=True)
    with zipfile.ZipFile(next(copy.glob("dist/*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_the_three_folders_under_one_name(wheel):
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("[!.]*") if path.is_file()]
    expected = {f"withprob/{path.relative_to(ROOT)}" for path in files if "__pycache__" not in path.parts}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_unpacked_wheel_serves(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    environment = {"PYTHONPATH": str(tmp_path / "site")}
    where = [sys.executable, "-c", "import withprob.app; print(withprob.app.__file__)"]
    assert str(tmp_path) in subprocess.check_output(where, env=environment, text=True)
    with endpoint(tmp_path, EXAMPLES, "--workers", 1, environment=environment) as server:
        assert "<title>" in server.client.get("/").text
        assert server.select(
            "SELECT ?year { <http://example.org/films/Fargo> <http://example.org/films/year> ?year }"
        ) == [{"year": "1996"}]
