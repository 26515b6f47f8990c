import drawings
import pytest

from splitgcn import Predictor


@pytest.fixture(scope="session")
def predictor():
    return Predictor.load()


@pytest.fixture
def coco(tmp_path):
    return drawings.write_coco(tmp_path / "data set", [drawings.split_scene(), drawings.ring_scene()])
