"""Fit the clusters of Duta-Jain (Ward's method) and Sung-Poggio (elliptical k-means)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering, kmeans_plusplus

from ..faces import Floats
from ..windows.clusters import Clusters

Labels = NDArray[np.intp]
"""Each point's cluster, numbered from 0 with none empty."""

MEMBERS = 2
"""The fewest examples for each cluster asked for."""

WARD_LIMIT = 8000
"""The most points in a Ward tree, whose time and memory grow with the square of their number."""


def require_examples(count: int, clusters: int, what: str) -> None:
    """Raise ValueError unless `count` examples are enough for that many clusters."""
    if clusters < 1:
        raise ValueError(f"the number of clusters must be at least 1, not {clusters}")
    if count < MEMBERS * clusters:
        raise ValueError(
            f"{clusters} clusters need at least {MEMBERS * clusters} {what}; found {count} sample(s)"
        )


def _centroids(points: Floats, labels: Labels) -> Floats:
    return np.stack([points[labels == label].mean(0) for label in range(labels.max() + 1)])


def _nearest(points: Floats, centroids: Floats) -> Labels:
    return (np.square(centroids).sum(1) / 2 - points @ centroids.T).argmin(1)


def gaussians(points: Floats, labels: Labels, shrinkage: float, rank: int | None = None) -> Clusters:
    """Each cluster's centroid and covariance, or the covariance's `rank` leading eigenvectors.

    A covariance is shrunk towards a sphere of its own mean variance. No variance falls below that of all the
    points over the square of the membership, so even identical members give a usable ellipsoid.
    """
    if not 0 <= shrinkage <= 1:
        raise ValueError(f"shrinkage must be from 0 to 1, not {shrinkage}")
    overall = max(float(points.var(0).mean()), 1e-4)
    centroids, axes, variances = _centroids(points, labels), [], []
    for label, centroid in enumerate(centroids):
        offsets = points[labels == label] - centroid
        values, vectors = np.linalg.eigh((offsets.T @ offsets).astype(np.float64) / len(offsets))
        values = (1 - shrinkage) * np.maximum(values, 0) + shrinkage * values.mean()
        variances.append(np.maximum(values[::-1][:rank], max(overall / len(offsets) ** 2, 1e-8)))
        axes.append(vectors.T[::-1][:rank])
    return Clusters(centroids, axes, variances)


def ward(points: Floats, clusters: int) -> tuple[Labels, NDArray[Any]]:
    """Ward's hierarchical clustering, cut at `clusters`.

    Past WARD_LIMIT points, the tree is grown on an even sample and the rest join their nearest centroid.

    Returns:
        The labels, and SciPy's linkage matrix of the merges above the cut, whose leaves are the clusters.
    """
    require_examples(len(points), clusters, "examples")
    sample = np.linspace(0, len(points) - 1, min(len(points), WARD_LIMIT)).round().astype(np.intp)
    tree = AgglomerativeClustering(clusters, linkage="ward", compute_distances=True).fit(points[sample])
    labels = _nearest(points, _centroids(points[sample], tree.labels_))
    labels[sample] = tree.labels_
    nodes, leaves, linkage = tree.labels_.tolist(), [1] * clusters, []
    for (left, right), height in zip(tree.children_, tree.distances_, strict=True):
        left, right = nodes[left], nodes[right]
        nodes.append(left if left == right else len(leaves))
        if left != right:
            leaves.append(leaves[left] + leaves[right])
            linkage.append((left, right, height, leaves[-1]))
    return labels, np.array(linkage, np.float64).reshape(-1, 4)


def _refilled(labels: Labels, clusters: int) -> Labels:
    """Give each empty cluster half of the largest."""
    for empty in np.flatnonzero(np.bincount(labels, minlength=clusters) == 0):
        labels[np.flatnonzero(labels == np.bincount(labels).argmax())[::2]] = empty
    return labels


def elliptical_k_means(
    points: Floats, clusters: int, rank: int, shrinkage: float, rng: np.random.Generator, passes: int = 3
) -> Clusters:
    """Sung and Poggio's k-means, in which each cluster measures distance by its own covariance.

    It starts from Euclidean k-means. Each of `passes` then moves every point to the Gaussian under which it
    is likeliest; outside its `rank` eigenvectors, a Gaussian is a sphere with its members' mean residual.
    """
    require_examples(len(points), clusters, "examples")
    centroids = kmeans_plusplus(points, clusters, random_state=int(rng.integers(2**31)))[0]
    for _ in range(10):
        labels = _refilled(_nearest(points, centroids), clusters)
        centroids = _centroids(points, labels)
    model = gaussians(points, labels, shrinkage, rank)
    rest = points.shape[1] - model.axes.shape[1]
    for _ in range(passes):
        inside, outside = model.distances(points).transpose(1, 0, 2)
        costs = inside + model.log_normalisers
        if rest:
            residuals = np.bincount(labels, outside[np.arange(len(points)), labels]) / np.bincount(labels)
            spheres = np.maximum(residuals / rest, 1e-3 * model.variances[:, -1])
            costs = costs + outside / spheres + rest * np.log(spheres)
        labels = _refilled(costs.argmin(1), clusters)
        model = gaussians(points, labels, shrinkage, rank)
    return model
