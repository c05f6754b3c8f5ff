"""Fit each stage's calibration on photos that training never saw, so that scores are probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._support.parallel import map_tasks, usable_cores
from ...faces import Floats
from ...methods.convnet.model import ConvNet, distinct
from ...methods.convnet.proposal import propose
from ...methods.convnet.refinement import Stage, refine
from .geometry import Array
from .mining import UNSURE, judge
from .store import Store

PRIOR_STRENGTHS = np.array([10, 10, 10, 1e9, 1e9, 10])
"""How firmly the weight of each column of evidence holds to its first value. Those on a face's size are not
fitted: fitted, they rank uncertain tiny faces above larger ones that are hard to see."""
MATCHING_IOU = 0.5
MARKED_BY_PEOPLE_WEIGHT = 4.0
SCENERY_WEIGHT = 0.5
MODEL_LABELLED_WEIGHT = 0.15
"""How much a photo's detections count. A labelling model passes over the hard faces and is unsure of the
face-like things, so on its photos any detector looks surer than it is."""


def calibrated(model: ConvNet, store: Store, photos: NDArray[np.int64]) -> ConvNet:
    """The model with each stage in turn fitted on the detections that end there."""
    photo_weights = np.select(
        [store.marked_by_people, store.scenery],
        [MARKED_BY_PEOPLE_WEIGHT, SCENERY_WEIGHT],
        MODEL_LABELLED_WEIGHT,
    )

    def proposed(photo: int) -> Floats:
        return propose(model.proposal_network, store.octaves(photo), model.proposal_thresholds)

    def examples(cascade: Sequence[Stage], photo: int) -> tuple[Array, Array, Array]:
        """The evidence, outcome and weight of each detection that ends at the last of these stages."""
        refined = refine(cascade, store.octaves(photo), proposals[photo])
        kept = np.intersect1d(distinct(refined.detections), refined.reached_last)
        regions = judge(store, photo, refined.detections[kept], MATCHING_IOU)
        kept, regions = kept[regions != UNSURE], regions[regions != UNSURE]
        outcomes = np.where(regions >= 0, store.probabilities[regions], 0)
        return refined.evidence[kept], outcomes, np.full(len(kept), photo_weights[photo])

    numbers, threads = photos.tolist(), usable_cores()
    proposals = dict(zip(numbers, map_tasks(proposed, numbers, threads), strict=True))
    stages = list(model.stages)
    for last, stage in enumerate(stages):
        found = map_tasks(partial(examples, stages[: last + 1]), numbers, threads)
        evidence, outcomes, weights = map(np.concatenate, zip(*found, strict=True))
        fitted = _logistic_fit(evidence, outcomes, weights, stage.calibration)
        stages[last] = replace(stage, calibration=fitted.astype(np.float32))
    return replace(model, stages=tuple(stages))


def _logistic_fit(evidence: Array, outcomes: Array, weights: Array, prior: Array) -> Array:
    """Damped Newton steps. They lean towards `prior`, which a handful of photos cannot overrule."""
    evidence, fitted = evidence.astype(float), prior.astype(float)
    for _ in range(60):
        scores = 0.5 + 0.5 * np.tanh(evidence @ fitted / 2)
        gradient = evidence.T @ (weights * (scores - outcomes)) + PRIOR_STRENGTHS * (fitted - prior)
        hessian = (evidence.T * weights * scores * (1 - scores)) @ evidence + np.diag(PRIOR_STRENGTHS)
        fitted -= np.linalg.solve(hessian, gradient).clip(-0.3, 0.3)
    return fitted
