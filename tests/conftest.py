import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import gpfeatures
from gpfeatures.cli.main import exit_status

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference():
    """Reads a file of outside data, which is kept beside the project and not in it."""

    def read(name):
        path = ROOT.parent / "shared" / "reference" / name
        if not path.exists():
            pytest.skip(f"the reference file {name} is not beside this checkout")
        text = path.read_text()
        lines = text.splitlines() if name.endswith(".jsonl") else None
        return [json.loads(line) for line in lines] if lines else json.loads(text)

    return read


@pytest.fixture
def cli(capsys, monkeypatch):
    def call(*words, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        status = exit_status([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture(scope="session")
def backgammon_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "backgammon"
    return gpfeatures.evolve(
        "backgammon", method="rgo", features=40, games=6_000, workers=1, out=out
    )
