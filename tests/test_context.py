"""How the faces around a detection change its score."""

from dataclasses import replace

import numpy as np
import pytest

import facedet
from facedet.methods import shipped_model
from facedet.methods.convnet import context
from facedet.methods.convnet.context import NO_CONTEXT, ContextWeights


def detections(*rows):
    """Each row is a centre's x and y, a size, a logit and a roll."""
    return np.array([[x, y, size, size, logit, roll] for x, y, size, logit, roll in rows], np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_the_kernel_agrees_with_numpy(core, seed):
    rng = np.random.default_rng(seed)
    rows = rng.uniform([0, 0, 8, 8, 0, -180], [400, 400, 60, 60, 1, 180], (80, 6)).astype(np.float32)
    clear, support = 10 * seed, np.empty(80, np.float32)
    core.fill_support(rows, clear, 9, 2, 0.4, support)

    sizes = rows[:, 2:4].mean(axis=1, keepdims=True)
    reaches = np.where(abs(abs(rows[:, 5:]) - 90) < 45, [2, 9], [9, 2]) * sizes
    apart = (((rows[None, :, :2] - rows[:, None, :2]) / reaches[:, None]) ** 2).sum(axis=2)
    unlike = ((sizes - sizes.T) / (sizes + sizes.T) / 0.4) ** 2
    likeness = (1 - apart - unlike).clip(0) ** 2 * (1 - np.eye(80))
    np.testing.assert_allclose(support, likeness[:, :clear].sum(axis=1), atol=1e-5)


@pytest.mark.parametrize(
    ("neighbour", "roll", "supports"),
    [
        ((160, 100, 20, 5, 0), 0, True),
        ((160, 100, 20, 0, 0), 0, False),  # doubtful itself
        ((160, 100, 50, 5, 0), 0, False),  # of another size
        ((100, 200, 20, 5, 0), 0, False),  # in another row
        ((100, 200, 20, 5, 90), 90, True),  # in the same row of a picture that lies on its side
    ],
)
def test_only_a_clear_face_of_the_same_size_and_row_gives_support(neighbour, roll, supports):
    crowding = context.crowding(detections(neighbour, (100, 100, 20, -1, roll)))
    assert crowding[0] == 0
    assert crowding[1] > 0.5 if supports else crowding[1] == 0


def test_a_face_in_a_row_passes_a_lone_one():
    rows = detections((50, 100, 20, 6, 0), (500, 500, 20, 0, 0), (80, 100, 20, -0.5, 0))
    rescored = context.in_context(rows, ContextWeights(alone=-1, crowd=2))
    assert rescored[:, 0].tolist() == [50, 80, 500]
    assert rescored[[0, 2], 4].tolist() == [5, -1]
    np.testing.assert_array_equal(context.in_context(rows, NO_CONTEXT), rows)


def test_a_model_file_keeps_its_weights_and_refuses_absurd_ones(tmp_path):
    model = replace(shipped_model("convnet"), context=ContextWeights(-0.25, 3))
    model.save(tmp_path / "model.npz")
    assert facedet.load_model(tmp_path / "model.npz").context == (-0.25, 3)
    with pytest.raises(ValueError, match="context"):
        replace(model, context=ContextWeights(0, 1e300))
