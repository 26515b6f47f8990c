import drawings
import pytest

from splitgcn import Predictor
from splitgcn.cli.main import main


@pytest.fixture(scope="session")
def predictor():
    return Predictor.load()


@pytest.fixture
def coco(tmp_path):
    return drawings.write_coco(tmp_path / "data set", [drawings.split_scene(), drawings.ring_scene()])


@pytest.fixture(scope="session")
def delse():
    return Predictor.load(method="delse")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """A command's status, output and error output."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())
