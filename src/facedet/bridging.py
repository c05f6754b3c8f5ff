"""Fill the frames in which a detector missed a face, from the frames before and after."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from math import hypot

import numpy as np

from .faces import Floats
from .tracking import pair_up

HOLD = 0.4
"""Seconds for which a face stays covered before it is first seen, and after it is last seen."""
GAP = 1.5
"""The longest miss, in seconds, across which a face is followed."""
GROWTH = 0.3
"""How much a held box has grown on each side by the end, as a share of its size."""
PACE_FRAMES = 3


@dataclass(eq=False)
class _Sighting:
    frame: int
    box: Floats
    pace: Floats | None = None
    """Its shift per frame on arriving here. None if it was not seen in the frame before."""
    next: "_Sighting | None" = None

    def reach(self, frame: int) -> float:
        """How far the face may have gone by `frame`, in its own widths."""
        speed = 0 if self.pace is None or frame == self.frame + 1 else hypot(*self.pace) / self.box[2]
        return min(0.6 * (frame - self.frame), 3) + float(speed) * (frame - self.frame)

    def pace_ahead(self) -> Floats:
        """Its shift per frame over the next few sightings."""
        last = self
        while last.next and last.next.frame - self.frame <= PACE_FRAMES:
            last = last.next
        return (last.box[:2] - self.box[:2]) / np.float32(max(last.frame - self.frame, 1))


def _held(box: Floats, shift: Floats, share: float) -> Floats:
    """The box around a face that either stayed, or went on by `shift`."""
    grown = box[2:] * GROWTH * share
    return np.concatenate([box[:2] + np.minimum(shift, 0) - grown, box[2:] + abs(shift) + 2 * grown])


def _boxes_at(frame: int, seen: _Sighting, hold: int) -> Iterator[Floats]:
    """What one sighting asks to have covered in `frame`."""
    since = frame - seen.frame
    if since == 0:
        yield seen.box
    elif since < 0:
        if seen.pace is None and -since <= hold:
            yield _held(seen.box, seen.pace_ahead() * since, -since / hold)
    elif seen.next is None or seen.next.frame > seen.frame + 1:
        if since <= hold:
            pace = np.zeros(2, np.float32) if seen.pace is None else seen.pace
            yield _held(seen.box, pace * since, since / hold)
        if seen.next and frame < seen.next.frame:
            between = seen.box + (seen.next.box - seen.box) * (since / (seen.next.frame - seen.frame))
            yield _held(between, np.zeros(2, np.float32), min(since, seen.next.frame - frame, hold) / hold)


def _link(open_ends: list[_Sighting], arrivals: list[_Sighting], frame: int) -> None:
    """Join each arrival to the face that it continues, trying those of the frame before first."""
    for recent in (True, False):
        ends = [end for end in open_ends if end.next is None and (end.frame == frame - 1) == recent]
        reach = [end.reach(frame) for end in ends]
        pairs = pair_up([end.box for end in ends], [seen.box for seen in arrivals], reach)
        for old, new in pairs.items():
            end, seen = ends[old], arrivals[new]
            end.next = seen
            if recent:
                shift = seen.box[:2] + seen.box[2:] / 2 - end.box[:2] - end.box[2:] / 2
                seen.pace = np.asarray(shift if end.pace is None else (shift + end.pace) / 2, np.float32)
        taken = set(pairs.values())
        arrivals = [seen for index, seen in enumerate(arrivals) if index not in taken]


def bridge(boxes: Iterable[Floats], rate: float) -> Iterator[Floats]:
    """The boxes to cover in each frame, given those found in each, at `rate` frames a second."""
    rate = min(max(rate, 15), 240)
    hold, gap = round(HOLD * rate), round(GAP * rate)
    window: deque[list[_Sighting]] = deque(maxlen=2 * gap + 1)
    open_ends: list[_Sighting] = []
    for frame, found in enumerate(chain(boxes, repeat(np.empty((0, 4), np.float32), gap))):
        arrivals = [_Sighting(frame, box) for box in found]
        _link(open_ends, arrivals, frame)
        open_ends = [end for end in open_ends if end.next is None and frame - end.frame < gap] + arrivals
        window.append(arrivals)
        if (due := frame - gap) >= 0:
            near = chain.from_iterable(islice(window, len(window) - gap + hold))
            covered = [box for seen in near for box in _boxes_at(due, seen, hold)]
            yield np.array(covered, np.float32).reshape(-1, 4)
