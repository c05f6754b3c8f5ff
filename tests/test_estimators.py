"""Clustering, the public feature functions and the scikit-learn estimators."""

import pickle

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from facedet import features
from facedet.training import clustering
from facedet.training.estimators import (
    ClusterDistanceClassifier,
    DutaJainClassifier,
    EllipsoidClassifier,
    RowleyClassifier,
    SungPoggioClassifier,
)

on_windows = pytest.mark.parametrize(
    ("estimator", "shape"),
    [
        (DutaJainClassifier(1, 0.5, fraction=1), (24, 18)),
        (SungPoggioClassifier(2, 10, "perceptron", steps=1, random_state=0), (19, 19)),
        (SungPoggioClassifier(2, 10, steps=200, random_state=0), (19, 19)),
        (RowleyClassifier(steps=60, random_state=0), (20, 20)),
    ],
)


def shapes(shape, count, seed):
    """Noisy rings, the object, and as many bars."""
    rng = np.random.default_rng(seed)
    y, x = (
        np.indices(shape)[:, None] - (np.array(shape) / 2 + rng.normal(0, 0.5, (count, 2))).T[..., None, None]
    )
    distances = np.concatenate([np.hypot(x, y) - 6, x + y * rng.normal(size=(count, 1, 1))])
    windows = 60 + 120 * np.exp(-(distances**2) / 4) + rng.uniform(-30, 30, distances.shape)
    return windows.astype(np.uint8), np.repeat(["ring", "bar"], count)


@on_windows
def test_window_classifiers_learn_other_objects(estimator, shape):
    windows, labels = shapes(shape, 100, 1)
    with pytest.raises(NotFittedError):
        estimator.predict(windows)
    fitted = clone(estimator).fit(*shapes(shape, 400, 0))
    assert fitted.score(windows, labels) > 0.9
    margins = fitted.decision_function(windows)
    assert np.array_equal(fitted.predict(windows) == "ring", margins > 0)
    again = pickle.loads(pickle.dumps(clone(fitted).fit(*shapes(shape, 400, 0))))
    assert np.array_equal(again.decision_function(windows.reshape(200, -1).astype(float)), margins)
    for wrong, cause in (windows[:, 1:], "windows must be N x"), (windows / 255, "whole grey levels"):
        with pytest.raises(ValueError, match=cause):
            fitted.predict(wrong)


@on_windows
def test_flat_and_identical_examples_give_finite_margins(estimator, shape):
    fitted = clone(estimator).fit(np.full((8, *shape), 7), [0, 1] * 4)
    assert np.isfinite(fitted.decision_function([np.zeros(shape), *shapes(shape, 2, 0)[0]])).all()


@pytest.mark.parametrize(
    ("steps", "classifier"),
    [
        ([features.equalise, features.subsampled_picture], EllipsoidClassifier(2, 0.3, fraction=1)),
        ([features.equalise, features.region_histograms], EllipsoidClassifier(1, 0.3, fraction=1)),
        ([features.equalise, features.texture_correlations], EllipsoidClassifier(1, fraction=1)),
        ([features.correct_lighting], ClusterDistanceClassifier(1, 5, steps=100, random_state=0)),
    ],
)
def test_features_work_in_a_pipeline(steps, classifier):
    pipeline = clone(make_pipeline(*map(FunctionTransformer, steps), classifier))
    assert pipeline.fit(*shapes((24, 18), 300, 0)).score(*shapes((24, 18), 100, 1)) > 0.9


@pytest.mark.parametrize("estimator", [EllipsoidClassifier(1), ClusterDistanceClassifier(1, steps=60)])
def test_scikit_learns_own_checks(estimator):
    by_design = {"check_classifiers_one_label": "a method that learns from objects alone still rejects"}
    results = check_estimator(estimator, expected_failed_checks=by_design, on_skip=None, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def test_both_radius_rules():
    points = np.arange(-50, 51)[:, None] + 0.001 * np.arange(101)[:, None] ** 2
    distances = abs(points[:, 0] - points.mean()) / points.std()
    share = EllipsoidClassifier(1, 0, "share", 0.8).fit(points)
    assert np.array_equal(share.predict(points), distances <= np.sort(distances)[80])
    largest = EllipsoidClassifier(1, 0, "largest", 0.95).fit(points)
    assert largest.ellipsoids_.radii == pytest.approx([0.95 * distances.max()], rel=1e-4)


def test_only_the_nearest_cluster_decides():
    model = EllipsoidClassifier(2).fit([[-1], [1], [9], [11]]).ellipsoids_
    radii = np.where(model.clusters.centroids[:, 0] < 5, 1, 100).astype(np.float32)
    assert (model._replace(radii=radii).margins([[0.5], [4], [6]]) > 0).tolist() == [True, False, True]


def test_ward_agrees_with_scipy(monkeypatch):
    points = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    tree = hierarchy.linkage(points, "ward")
    labels, linkage = clustering.ward(points, 7)
    assert adjusted_rand_score(labels, hierarchy.fcluster(tree, 7, "maxclust")) == 1
    assert linkage[:, 2] == pytest.approx(tree[-6:, 2])
    coarse = hierarchy.fcluster(linkage, 3, "maxclust")[labels]
    assert adjusted_rand_score(coarse, hierarchy.fcluster(tree, 3, "maxclust")) == 1
    monkeypatch.setattr(clustering, "WARD_LIMIT", 20)
    halves = np.arange(200) // 100
    assert adjusted_rand_score(clustering.ward(points + 20 * halves[:, None], 2)[0], halves) == 1


def test_elliptical_k_means_finds_clusters_of_unequal_shape():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(0, (4, 0.1), (500, 2)), rng.normal((6, 3), 0.5, (500, 2))])
    model = clustering.elliptical_k_means(points.astype(np.float32), 2, 2, 0, rng, passes=10)
    assert np.sort(model.variances.ravel()) == pytest.approx([0.01, 0.25, 0.25, 16], rel=0.2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: EllipsoidClassifier(5).fit(np.eye(9)), "5 clusters need at least 10 examples; found 9"),
        (
            lambda: ClusterDistanceClassifier(2).fit(np.eye(7), [0] * 3 + [1] * 4),
            "4 examples of the background",
        ),
        (lambda: EllipsoidClassifier(1, rule="mean").fit(np.eye(9)), "share, largest"),
        (lambda: EllipsoidClassifier(1, fraction=95).fit(np.eye(9)), "at most 1"),
        (lambda: DutaJainClassifier((1, 1)).fit(np.zeros((4, 24, 18))), "one for each"),
        (lambda: features.equalise(np.zeros((24, 18))), "N x height x width"),
        (lambda: features.equalise(np.full((1, 2, 2), np.nan)), "whole grey levels"),
        (lambda: features.region_histograms(np.full((1, 24, 18), 32)), "equalise first"),
        (lambda: features.subsampled_picture(np.zeros((1, 20, 20))), "does not divide"),
        (lambda: features.texture_correlations(np.zeros((1, 18, 18))), "no overlap"),
    ],
)
def test_errors_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_translations_are_40_distinct_ones_of_up_to_18_pixels():
    moves = features.TRANSLATIONS
    assert len(np.unique(np.concatenate([moves, -moves]), axis=0)) == 80
    assert np.hypot(*moves.T).max() == 18
