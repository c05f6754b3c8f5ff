"""Bring the arrays of a convnet from an earlier version of the model file to the present one."""

import numpy as np

from ...detector.modelfile import ModelFile
from .columns import HEAD_TURNS
from .context import NO_CONTEXT
from .network import HEAD_UNIT, TOP, Network
from .refinement import EVERY_LOGIT, NEVER

UPRIGHT_MARGIN = 3.0
"""Logits."""
VERSION_2_NAMES = {
    "floors": "proposal.thresholds",
    "doubt": "stage1.band",
    "scan": "proposal",
    "quick": "stage0",
    "careful": "stage1",
    "view": "crop_size",
    "arbiter": "calibration",
}


def migrated(file: ModelFile) -> ModelFile:
    """The same model, in the arrays of the present version."""
    if file.version == 1:
        file = _from_version_1(file)
    if file.version == 2:
        file = _from_version_2(file)
    if file.version == 3:
        file = _from_version_3(file)
    return file


def _from_version_1(file: ModelFile) -> ModelFile:
    """Version 1 has one refinement network, which looks a second time at tilted faces alone."""
    parts = {name.removeprefix("check."): a for name, a in file.arrays.items() if name.startswith("check.")}
    parts["view"] = np.array([1.75, 14.0])
    parts["arbiter"] = np.append(file.array("arbiter", np.float32, 5), np.float32(0))
    stages = {f"{name}.{part}": array for name in ("quick", "careful") for part, array in parts.items()}
    return file._replace(arrays={**file.arrays, **stages, "doubt": np.zeros(2)}, version=2)


def _from_version_2(file: ModelFile) -> ModelFile:
    """Version 2 has two stages without options, and its proposal network takes every face as upright."""
    arrays = {
        ".".join(VERSION_2_NAMES.get(word, word) for word in name.split(".")): array
        for name, array in file.arrays.items()
    }
    arrays["stages"] = np.array(2, np.int32)
    arrays["stage0.band"] = np.array(EVERY_LOGIT, np.float64)
    for stage in "stage0", "stage1":
        arrays[f"{stage}.mirrored_from"] = np.array(NEVER)
        arrays[f"{stage}.moves_askew_boxes"] = np.array(False, np.int32)
    file = file._replace(arrays=arrays, version=3)

    # The head channels that now tell the turns were spare, and hold noise. Make upright win by a margin that
    # neither a skip connection nor fine-tuning's small changes can undo.
    network = Network.from_file(file, "proposal")
    affine = network.affine.copy()
    first_channel = 0
    for layer, skip_gain in zip(network.layers, network.skip_gains.tolist(), strict=True):
        if layer.head:
            gains, biases = affine[:, first_channel:][:, HEAD_TURNS]
            gains[:] = 0
            biases[0] = 0
            biases[1:] = -TOP * abs(skip_gain) - round(UPRIGHT_MARGIN / HEAD_UNIT)
        first_channel += layer.channels
    arrays["proposal.affine"] = affine
    return file


def _from_version_3(file: ModelFile) -> ModelFile:
    """Version 3 scores each face by itself, and each stage replaces the box of the one before."""
    stages = [name.removesuffix(".band") for name in file.arrays if name.endswith(".band")]
    shares = {f"{stage}.own_share": np.array(1.0) for stage in stages}
    return file._replace(arrays={**file.arrays, **shares, "context": np.array(NO_CONTEXT)}, version=4)
