"""`facedet.detect` beside the peers, and each method on inputs that nothing was tuned to."""

import io

import numpy as np
import pytest
from PIL import Image

import facedet
from facedet.methods import METHODS
from peers import PEERS
from photos import PORTRAIT, fitted

pytestmark = pytest.mark.benchmark(min_rounds=3, max_time=0.2)


def as_png(picture):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG")
    return file.getvalue()


ODD_INPUTS = {
    "thumbnail": lambda photo_at: fitted(PORTRAIT, (96, 96)),
    "crowd": lambda photo_at: np.tile(fitted(PORTRAIT, (160, 160))[10:70, 45:95], (8, 13, 1)),
    "panorama": lambda photo_at: np.tile(photo_at(320, 128), (1, 8, 1)),
    "noise": lambda photo_at: np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
    "float array": lambda photo_at: photo_at(640, 480) / 255,
    "png": lambda photo_at: as_png(photo_at(640, 480)),
}


@pytest.mark.parametrize("name", [*METHODS, *PEERS])
@pytest.mark.parametrize("size", [(320, 240), (640, 480), (1920, 1080)], ids="{0[0]}x{0[1]}".format)
def test_beside_the_peers(benchmark, photo_at, peer, size, name):
    benchmark.group = "detect at {}x{}".format(*size)
    find = peer(name) if name in PEERS else lambda picture: facedet.detect(picture, name, threads=1)
    assert benchmark(find, photo_at(*size)).size == size


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ODD_INPUTS)
def test_odd_input(benchmark, photo_at, kind, method):
    benchmark.group = f"detect on a {kind}"
    faces = benchmark(facedet.detect, ODD_INPUTS[kind](photo_at), method, threads=1)
    benchmark.extra_info["faces"] = len(faces)
