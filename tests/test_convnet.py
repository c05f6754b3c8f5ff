"""The default detector, with its shipped weights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facedet
from facedet.boxes import iou
from facedet.methods import shipped_model
from facedet.methods.convnet import context, model, network, octaves, proposal, refinement

BOX = np.array([178, 65, 92, 115])
POINTS = np.array([[204, 101], [247, 104], [224, 127], [204, 142], [242, 144]])


def overlap(faces, box):
    return iou(faces.boxes[:1], np.array([box]))[0, 0]


def assert_identical(a, b):
    assert len(a)
    for field in facedet.Faces.__slots__:
        np.testing.assert_array_equal(getattr(a, field), getattr(b, field))


@pytest.fixture(scope="module")
def crowd(portrait):
    return np.tile(portrait[20:220:2, 130:330:2], (7, 8, 1))


def test_the_portrait(portrait):
    (face,) = faces = facedet.detect(portrait)
    assert overlap(faces, BOX) > 0.8
    assert face.score > 0.9
    assert np.linalg.norm(face.landmarks - POINTS, axis=1).mean() < 0.12 * np.linalg.norm(
        POINTS[1] - POINTS[0]
    )
    assert face.roll == pytest.approx(-3, abs=4)
    assert np.asarray(faces).shape == (1, 5)
    assert all(type(side) is int for side in face.box)


def test_channel_order_does_not_matter(portrait):
    assert_identical(
        facedet.detect(portrait, threshold=0.02), facedet.detect(portrait[..., ::-1], threshold=0.02)
    )


def test_grey_is_the_same_in_one_channel_or_three(portrait):
    grey = portrait[..., 1]
    assert_identical(facedet.detect(grey), facedet.detect(np.dstack([grey] * 3)))


def test_every_instruction_set_gives_the_same_faces(core, portrait, monkeypatch):
    expected = facedet.detect(portrait, threshold=0.02)
    for module in context, model, network, octaves, proposal, refinement:
        monkeypatch.setattr(module, "core", core)
    assert_identical(facedet.detect(portrait, threshold=0.02), expected)


def test_a_crowd_is_whole_on_any_number_of_threads(crowd):
    faces = facedet.detect(crowd, threads=1)
    assert len(faces) == 56
    assert (np.diff(faces.scores) <= 0).all()
    for threads in 2, 5:
        assert_identical(facedet.detect(crowd, threads=threads), faces)


def test_a_higher_threshold_drops_the_doubtful_face_and_keeps_the_clear_one(portrait):
    clear = portrait[:244, 80:368]
    smeared = Image.fromarray(clear).resize((10, 9), Image.BOX).resize((288, 244), Image.BICUBIC)
    picture = np.hstack([clear, smeared])
    boxes = BOX - [[80, 0, 0, 0], [80 - 288, 0, 0, 0]]
    for threshold, expected in (0.02, [True, True]), (0.95, [True, False]), (1, [False, False]):
        faces = facedet.detect(picture, threshold=threshold)
        assert (iou(faces.boxes, boxes) > 0.25).any(axis=0).tolist() == expected


@pytest.mark.parametrize("width", [11, 16, 24, 40, 64, 150, 400])
def test_faces_of_every_size(portrait, width):
    side = round(512 * width / 92)
    picture = Image.fromarray(portrait).resize((side, side))
    assert overlap(facedet.detect(picture), BOX * side / 512) > 0.6
    assert (
        overlap(facedet.detect(picture, min_size=0.8 * width, max_size=1.3 * width), BOX * side / 512) > 0.6
    )
    assert not facedet.detect(picture, min_size=1.5 * width)
    assert (facedet.detect(picture, max_size=0.6 * width, threshold=0.02).boxes[:, 2] <= 0.6 * width).all()


def test_a_face_larger_than_the_frame(portrait):
    picture = Image.fromarray(portrait[80:165, 186:264]).resize((780, 850))
    assert overlap(facedet.detect(picture), [0, 0, 780, 850]) > 0.7


@pytest.mark.parametrize(
    ("angle", "any_angle"), [(-42, False), (42, False), *((a, True) for a in (90, 135, 180, 250))]
)
def test_tilted_faces(portrait, angle, any_angle):
    picture = Image.fromarray(portrait[:244, 80:368]).rotate(angle, Image.BILINEAR)
    (face,) = facedet.detect(picture, any_angle=any_angle)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    np.testing.assert_allclose(
        face.landmarks, (POINTS - [224, 122]) @ [[cos, -sin], [sin, cos]] + [144, 122], atol=9
    )
    assert abs((face.roll - (angle - 3) + 180) % 360 - 180) < 10


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 2},
        {"threshold": np.nan},
        {"min_size": -1},
        {"min_size": 9, "max_size": 8},
        {"threads": 0},
    ],
)
def test_bad_options_are_named(portrait, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        facedet.detect(portrait, **options)


def test_a_stage_that_averages_mirror_images_treats_both_sides_alike(portrait):
    picture = portrait[:256, 96:352]
    proposal = np.array([[120, 118, 100, 110, 5, 0]], np.float32)
    reflected = proposal * np.float32([-1, 1, 1, 1, 1, 1]) + np.float32([256, 0, 0, 0, 0, 0])

    def asymmetry(stage):
        (found,), (other,) = (
            stage.run(octaves.build_octaves(pixels.copy()), start, start[:, 4])[0]
            for pixels, start in [(picture, proposal), (picture[:, ::-1], reflected)]
        )
        points = other[6:].reshape(5, 2)[[1, 0, 2, 4, 3]] * [-1, 1] + [256, 0]
        return np.abs(found - [256 - other[0], *other[1:5], -other[5], *points.ravel()]).max()

    stage = shipped_model("convnet").stages[1]
    assert asymmetry(replace(stage, mirrored_from=0)) < asymmetry(replace(stage, mirrored_from=100)) / 3


def test_a_stage_can_average_its_geometry_with_the_stage_before(portrait):
    first, second = shipped_model("convnet").stages
    pyramid = octaves.build_octaves(np.ascontiguousarray(portrait[::-1, ::-1]))
    proposal = np.array([[288, 390, 100, 110, 5, 180]], np.float32)
    previous = first.run(pyramid, proposal, proposal[:, 4])[0]
    previous[0, 5] = -170  # across the seam from the true 177 degrees
    (own,), (mixed,) = (
        replace(second, own_share=share).run(pyramid, previous, proposal[:, 4])[0] for share in (1, 0.25)
    )
    expected = 0.25 * own + 0.75 * previous[0]
    expected[4:6] = own[4], -170 + 0.25 * (own[5] % 360 - 190)
    np.testing.assert_allclose(mixed, expected, atol=1e-3)
    with pytest.raises(ValueError, match="no landmarks"):
        replace(shipped_model("convnet"), stages=(replace(first, own_share=0.5), second))


@pytest.mark.parametrize("darker", [4, 10, 30])
def test_darkness(portrait, darker):
    assert overlap(facedet.detect(portrait // darker), BOX) > 0.7


def test_a_lit_face_on_a_dark_stage(portrait):
    stage = portrait // 16
    stage[40:200, 160:290] = portrait[40:200, 160:290]
    assert overlap(facedet.detect(stage), BOX) > 0.7


@pytest.mark.parametrize(
    ("version", "count", "best", "eye"),
    [
        (1, 35, [67.104, 58.437, 12.896, 5.563, 0.982], [70.185, 58.419]),
        (2, 36, [67.189, 58.416, 12.811, 5.584, 0.93], [68.872, 64.242]),
        (3, 56, [47.537, 63.492, 32.463, 0.508, 0.705], [97.15, 101.381]),
        (4, 21, [60.848, 7.658, 11.526, 21.441, 0.821], [61.802, 17.714]),
    ],
)
def test_a_saved_file_means_what_it_did(version, count, best, eye, tmp_path):
    """Its weights are random, so any change in how they are read or run moves these numbers."""
    model = facedet.load_model(Path(__file__).parent / "data" / "models" / f"convnet-v{version}.npz")
    y, x = np.indices((64, 80))
    picture = np.dstack([x * 3, y * 4, x * y % 256]).astype(np.uint8)
    faces = facedet.detect(picture, model)
    assert (model.threshold, model.record["seed"], len(faces)) == (0.4, version, count)
    np.testing.assert_allclose(np.asarray(faces)[0], best, atol=0.01)
    np.testing.assert_allclose(faces.landmarks[0, 0], eye, atol=0.01)
    model.save(tmp_path / "again.npz")
    assert_identical(facedet.detect(picture, facedet.load_model(tmp_path / "again.npz")), faces)
