"""Fit the arbiter, and so calibrate the scores, on photos that training never saw."""

import numpy as np
from numpy.typing import NDArray

from ...detector import Search
from ...faces import Floats
from ...methods.convnet.model import INSIDE, OVERLAP, ConvNet
from ...methods.convnet.scan import suppress
from .mining import UNSURE, judge
from .store import Store


def fit_arbiter(model: ConvNet, store: Store, photos: NDArray[np.int64]) -> Floats:
    """Logistic regression of whether a final box overlaps a face by half, on its evidence.

    It leans towards the model's present arbiter, which a handful of photos cannot overrule.
    """
    prior = model.arbiter
    rows, outcomes, shares = [], [], []
    for photo in photos:
        checked, terms = model.candidates(store.octaves(photo), Search(0))
        kept, _ = suppress(checked, OVERLAP, INSIDE)
        verdicts = judge(store, photo, checked[kept], 0.5)
        rows.append(terms[kept[verdicts != UNSURE]])
        outcomes.append(verdicts[verdicts != UNSURE] >= 0)
        shares.append(np.full(len(rows[-1]), store.trust[photo] ** 2))
    inputs, right, share = np.vstack(rows).astype(float), np.hstack(outcomes), np.hstack(shares)

    weights, stiffness = prior.astype(float), 10.0
    for _ in range(60):  # damped Newton steps
        chance = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        slope = inputs.T @ (share * (chance - right)) + stiffness * (weights - prior)
        curvature = (inputs.T * share * chance * (1 - chance)) @ inputs + stiffness * np.eye(len(prior))
        weights -= np.linalg.solve(curvature, slope).clip(-0.3, 0.3)
    return weights.astype(np.float32)
