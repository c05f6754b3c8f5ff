"""Each stage of the default detector."""

import pytest

from facedet.methods import shipped_model
from facedet.methods.convnet.octaves import build_octaves
from facedet.methods.convnet.scan import propose

pytestmark = pytest.mark.benchmark(group="convnet stages at 640x480")


def test_octaves(benchmark, photo_at):
    assert benchmark(build_octaves, photo_at(640, 480)).pixels.any()


def test_scan(benchmark, photo_at):
    model = shipped_model("convnet")
    assert len(benchmark(propose, model.scanner, build_octaves(photo_at(640, 480)), model.floors))


@pytest.mark.parametrize("name", ["quick", "careful"])
def test_check_of_ten_proposals(benchmark, photo_at, name):
    model, octaves = shipped_model("convnet"), build_octaves(photo_at(640, 480))
    proposals = propose(model.scanner, octaves, model.floors - 5)[:10]
    assert len(benchmark(getattr(model, name).look, octaves, proposals, proposals[:, 4])[0]) == 10
