import numpy as np
import pytest

from facedet.boxes import intersections
from facedet.methods.rowley_systems import Rule
from facedet.windows.hits import Detections, Hits
from facedet.windows.merging import collapse, eliminate_overlaps, merge
from facedet.windows.retina import FRAME


def hits_of(rows):
    """From rows of level, y, x and one margin for each classifier."""
    rows = np.array(sorted(rows), float)
    cells = np.column_stack([np.zeros(len(rows)), rows[:, :3]]).astype(np.int64)
    margins = rows[:, 3:].T.astype(np.float32)
    return Hits(FRAME, (500, 500), cells, margins[0] if len(margins) == 1 else margins, 0)


def test_hits_collapse_to_their_centroid():
    merged = merge(hits_of([(0, 10, 10, 1), (0, 10, 12, 3), (0, 100, 100, 2)]))
    assert merged.centres.tolist() == [[21.5, 20], [110, 110]]
    assert merged.strengths.tolist() == [4, 2]
    assert len(merge(hits_of([(0, 10, 10, 1), (0, 10, 13, 1)]), least=1.5).strengths) == 0


def test_votes_match_a_direct_count():
    rng = np.random.default_rng(0)
    cells = np.unique(rng.integers([0, -15, -15], [6, 15, 15], (600, 3)), axis=0)
    hits = hits_of([(*cell, rng.uniform(0.1, 2)) for cell in cells])
    for cell, centre, strength in zip(cells, hits.centres(), collapse(hits).strengths, strict=True):
        there = np.floor(centre[::-1] / 1.2 ** cells[:, :1] - 9.499999)
        near = (abs(cells[:, 0] - cell[0]) <= 2) & (abs(cells[:, 1:] - there) <= 2).all(axis=1)
        assert strength == pytest.approx(hits.margins[near].sum(), rel=1e-5)


@pytest.mark.parametrize("overlap", [0, 0.3])
def test_overlap_elimination_matches_the_direct_loop(overlap):
    rng = np.random.default_rng(1)
    scales, strengths = 1.2 ** rng.exponential(3, 400), np.arange(400.0, 0, -1)
    detections = Detections(FRAME, rng.uniform(-300, 900, (400, 2)), scales, np.zeros(400), strengths)
    areas = (20 * scales) ** 2
    clash = intersections(detections.windows(), detections.windows()) > overlap * np.minimum.outer(
        areas, areas
    )
    kept = []
    for index in range(400):
        if not clash[index, kept].any():
            kept.append(index)
    shuffled = detections.take(rng.permutation(400))
    assert eliminate_overlaps(shuffled, overlap).strengths.tolist() == strengths[kept].tolist()


@pytest.mark.parametrize(("system", "expected"), [(3, "abc"), (4, "abd"), (5, "a"), (6, "ab"), (7, "abcd")])
def test_the_papers_systems(system, expected):
    """Both see `a` in the same windows and `b` in nearby ones; one each sees `c` and `d`; `e` is lone."""
    rows = [(0, 0, x, 2, 2) for x in (0, 1)] + [(0, 0, 400, 2, 2)]
    rows += [(0, y, x, 2 * (1 - y), 2 * y) for y in (0, 1) for x in (100, 101)]
    rows += [(0, 0, x, 2, 0.5) for x in (200, 201)] + [(0, 0, x, -1, 2) for x in (300, 301)]
    found = Rule(system, paper=True).detections(hits_of(rows))
    assert "".join(sorted("abcde"[int(x // 100)] for x in found.centres[:, 0])) == expected
