"""A proposal network and its refinement stages, as one detector."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._support.parallel import map_tasks
from ...boxes import nms_centred
from ...detector import Model, Search
from ...detector.modelfile import ModelFile
from ...faces import Faces, Floats
from ...isa import core
from ...pictures.reading import Picture, read_picture
from .columns import BOX, CENTRE, LOGIT, POINTS, ROLL, SIDES
from .context import ContextWeights, in_context
from .exposure import brightened
from .migrations import migrated
from .network import Network
from .octaves import build_octaves
from .proposal import propose
from .refinement import LARGEST_SETTING, Stage, refine

NMS_IOU = 0.35
"""A detection is dropped if it overlaps a better one by this much."""
NMS_INSIDE = 0.8
"""It is also dropped if it has this share of itself inside a better one."""
FEWEST_CROPS = 4
MOST_CROPS = 200
"""How many proposals one task refines."""
MOST_STAGES = 8
TURNED_COST = 1.4
"""What a logit loses in a turned picture: most faces are upright, and each turn brings its own false ones."""


@dataclass(frozen=True, eq=False)
class ConvNet(Model):
    """A cascade: a proposal network scans every octave, and refinement stages decide on what it proposes.

    Attributes:
        proposal_thresholds: The logits from which a box is proposed: for the fine head, then for the coarse
            head on octaves 0, 1 and the rest. Coarse octaves are small, so they can afford low thresholds.
        context: How the faces around a detection change its score.
    """

    kind = "convnet"

    proposal_network: Network = field(repr=False)
    proposal_thresholds: NDArray[np.float64]
    stages: tuple[Stage, ...] = field(repr=False)
    context: ContextWeights
    threshold: float
    record: dict[str, Any] = field(repr=False)

    def __post_init__(self) -> None:
        network = self.proposal_network
        if [network.strides[head] for head in network.heads] != [4, 2] or network.period != 4:
            raise ValueError(
                "the proposal network needs heads at strides of 16 and 8 pixels, and none coarser"
            )
        if not 0 <= self.threshold <= 1:
            raise ValueError("the threshold is out of range")
        if self.stages[0].own_share != 1:
            raise ValueError("the first refinement stage has no landmarks to average its own with")
        if max(map(abs, self.context)) > LARGEST_SETTING:
            raise ValueError("the weights of context are out of range")

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays = self.proposal_network.arrays("proposal")
        arrays["proposal.thresholds"] = self.proposal_thresholds
        for index, stage in enumerate(self.stages):
            arrays |= stage.arrays(f"stage{index}")
        arrays["stages"] = np.array(len(self.stages), np.int32)
        arrays["context"] = np.array(self.context, np.float64)
        arrays["threshold"] = np.array(self.threshold, np.float64)
        return arrays

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        file = migrated(file)
        stages = int(file.array("stages", np.int32))
        if not 1 <= stages <= MOST_STAGES:
            raise ValueError(f"a convnet has 1 to {MOST_STAGES} refinement stages, not {stages}")
        return cls(
            Network.from_file(file, "proposal"),
            file.array("proposal.thresholds", np.float64, 4),
            tuple(Stage.from_file(file, f"stage{index}") for index in range(stages)),
            ContextWeights(*file.array("context", np.float64, 2).tolist()),
            float(file.array("threshold", np.float64)),
            file.record,
        )

    def detections(self, picture: Picture, search: Search) -> Floats:
        """A refined detection for every proposal, before non-maximum suppression."""
        threads = search.threads
        octaves = brightened(build_octaves(picture, threads))
        proposals = propose(
            self.proposal_network,
            octaves,
            self.proposal_thresholds,
            search.min_size,
            search.max_size,
            threads,
        )
        # Tasks take proposals in turn, so that each gets its share of the uncertain ones.
        tasks = max(min(threads, len(proposals) // FEWEST_CROPS), len(proposals) // MOST_CROPS + 1)
        shares = [proposals[first::tasks].copy() for first in range(tasks)]
        return np.concatenate(
            map_tasks(lambda share: refine(self.stages, octaves, share).detections, shares, threads)
        )

    def find(self, picture: Picture, search: Search) -> Faces:
        found = self.detections(picture, search)
        size = picture.shape[1], picture.shape[0]
        if search.any_angle:
            for _ in range(3):
                found, picture = _turned(found, picture.shape[1]), np.rot90(picture)
                more = self.detections(read_picture(picture), search)
                more[:, LOGIT] -= TURNED_COST
                found = np.vstack([found, more])
            found = _turned(found, picture.shape[1])  # the fourth turn is upright again
        return as_faces(found, self.context, size, search.threshold)


def _turned(detections: Floats, width: int) -> Floats:
    """The same detections after their picture, of this width, is turned a quarter counter-clockwise."""
    turned = detections.copy()
    turned[:, SIDES] = detections[:, SIDES][:, ::-1]
    turned[:, ROLL] = (detections[:, ROLL] + 270) % 360 - 180
    for points in CENTRE, POINTS:
        x, y = detections[:, points][:, 0::2], detections[:, points][:, 1::2]
        turned[:, points][:, 0::2] = y
        turned[:, points][:, 1::2] = width - x
    return turned


def distinct(detections: Floats) -> NDArray[np.intp]:
    """The positions of the detections that non-maximum suppression keeps, best first."""
    return nms_centred(detections, NMS_IOU, NMS_INSIDE)[0]


def as_faces(detections: Floats, context: ContextWeights, size: tuple[int, int], threshold: float) -> Faces:
    """One face for each group of overlapping detections that reaches the threshold."""
    faces = in_context(detections.take(distinct(detections), axis=0), context)
    faces = faces[: core.finish_faces(faces, *size, threshold)]
    corner_boxes, scores = faces[:, BOX], faces[:, LOGIT]  # as `finish_faces` rewrote them
    return Faces(size, corner_boxes, scores, faces[:, POINTS], faces[:, ROLL])
