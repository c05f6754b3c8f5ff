"""Set the floors, the arbiter and the default threshold on photos that training never saw."""

import numpy as np
from numpy.typing import NDArray

from ...faces import Floats
from ...methods.convnet.check import check
from ...methods.convnet.model import INSIDE, OVERLAP, evidence
from ...methods.convnet.network import Network
from ...methods.convnet.scan import propose, survivors
from .mining import BACKGROUND, UNSURE, Proposals, judge
from .store import Store

PRIOR = np.array([-1, 0.8, 0.3, 0, 0], np.float32)
"""The arbiter that a handful of photos cannot overrule."""


def floor_for(store: Store, proposals: Proposals, photos: NDArray[np.int64], rate: float) -> float:
    """The logit that lets through `rate` false proposals for each 640 x 480 pixels of these photos."""
    logits = np.sort(proposals.boxes[proposals.regions == BACKGROUND, 4])[::-1]
    allowed = int(rate * store.sizes[photos].prod(1).sum() / (640 * 480))
    return float(logits[min(allowed, len(logits) - 1)])


def fit_arbiter(
    scanner: Network, checker: Network, floors: tuple[float, float], store: Store, photos: NDArray[np.int64]
) -> Floats:
    """Logistic regression of whether a final box overlaps a face by half, on its evidence."""
    rows, outcomes, shares = [], [], []
    for photo in photos:
        proposals = propose(scanner, store.octaves(photo), floors)
        checked = check(checker, store.octaves(photo), proposals)
        terms = evidence(proposals, checked)
        checked[:, 4] = terms @ PRIOR
        kept = survivors(checked, OVERLAP, INSIDE)
        verdicts = judge(store, photo, checked[kept], 0.5)
        rows.append(terms[kept[verdicts != UNSURE]])
        outcomes.append(verdicts[verdicts != UNSURE] >= 0)
        shares.append(np.full(len(rows[-1]), store.trust[photo] ** 2))
    inputs, right, share = np.vstack(rows).astype(float), np.hstack(outcomes), np.hstack(shares)

    weights, stiffness = PRIOR.astype(float), 10.0
    for _ in range(60):  # damped Newton steps
        chance = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        slope = inputs.T @ (share * (chance - right)) + stiffness * (weights - PRIOR)
        curvature = (inputs.T * share * chance * (1 - chance)) @ inputs + stiffness * np.eye(len(PRIOR))
        weights -= np.linalg.solve(curvature, slope).clip(-0.3, 0.3)
    return weights.astype(np.float32)
