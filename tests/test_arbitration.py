import pickle

import numpy as np
import pytest

import facedet
from facedet.arbitration import all_of, any_of, vote

PICTURE = np.zeros((100, 600), np.uint8)


class Fixed(facedet.Detector):
    """Always finds 40-pixel faces at these x, with these scores."""

    def __init__(self, scores, threshold=0.5, landmarks=False):
        self.scores, self.threshold, self.landmarks = scores, threshold, landmarks

    def find(self, picture, search):
        points = np.ones((len(self.scores), 5, 2)) if self.landmarks else None
        return facedet.Faces(
            (600, 100), [[x, 9, 40, 40] for x in self.scores], [*self.scores.values()], points
        )


A = Fixed({0: 0.9, 100: 0.8, 200: 0.7, 400: 0.3}, landmarks=True)
B = Fixed({3: 0.95, 103: 0.6, 303: 0.55, 403: 0.4})
C = Fixed({5: 0.1, 105: 0.05, 305: 0.55}, threshold=0.1)


def lefts(detector, **options):
    return [face.box[0] for face in facedet.detect(PICTURE, detector, **options)]


def test_and_or_vote():
    assert lefts(all_of(A, B)) == [0, 100]
    assert lefts(all_of(B, A, C)) == [3]
    assert lefts(any_of(A, B)) == [0, 100, 200, 303]
    assert lefts(vote([A, B, C])) == [0, 100, 303]
    assert lefts(any_of(all_of(A, B), C)) == [0, 305, 100]
    assert lefts(pickle.loads(pickle.dumps(vote([A, B, C], 3)))) == [0]


def test_scores_are_the_deciding_votes():
    assert facedet.detect(PICTURE, all_of(A, B), threshold=0).scores == pytest.approx([0.9, 0.6, 0.3])
    assert facedet.detect(PICTURE, any_of(C), threshold=0.2).scores == pytest.approx([0.75, 0.5, 0.25])


def test_one_detector_cannot_vote_twice():
    twice = Fixed({0: 0.9, 4: 0.9})
    assert lefts(all_of(twice, Fixed({}))) == []
    assert lefts(all_of(twice, Fixed({2: 0.9}))) == [0]
    assert lefts(any_of(Fixed({}), Fixed({}))) == []


def test_landmarks_survive_where_every_face_has_them():
    assert facedet.detect(PICTURE, all_of(A, B)).landmarks.shape == (2, 5, 2)
    assert facedet.detect(PICTURE, any_of(A, B)).landmarks is None


def test_bad_votes_are_refused():
    for detectors, votes in [([], None), ([A], 2), ([A, B], 0), ([A, B], 1.5)]:
        with pytest.raises(ValueError, match="votes"):
            vote(detectors, votes)
    with pytest.raises(TypeError, match="list"):
        vote("rowley")
