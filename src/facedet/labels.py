"""Read a labelled folder of photos, for training or evaluation."""

import gzip
import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .faces import Floats

HELD_OUT = 20
"""One photo in this many is kept out of training, to choose thresholds and checkpoints on."""


@dataclass(frozen=True, eq=False)
class Photo:
    """One labelled photo. Coordinates are pixels of the upright picture, its top left corner at (0, 0)."""

    path: Path
    source: str
    scenery: bool
    """Whether it is known to show no face."""
    boxes: Floats
    """N x 4: x, y, width, height."""
    boxes_by: tuple[str, ...]
    """For each face: "people", "model" or "people+model"."""
    points: Floats
    """N x 5 x 2: eyes, nose and mouth corners; NaN where a face has none."""
    points_by: tuple[str, ...]
    """Like `boxes_by`; "" where a face has no points."""
    ignore: Floats
    """M x 4 regions that are neither face nor background."""
    ignore_scores: Floats
    """A labelling model's confidence in each region; NaN where none is given."""

    @property
    def held_out(self) -> bool:
        """Whether the photo belongs to the validation split. It depends on the file's name alone."""
        return zlib.crc32(os.fsencode(self.path.name)) % HELD_OUT == 0


def _floats(rows: list[Any], *shape: int) -> NDArray[np.float32]:
    return np.array(rows, np.float32).reshape(-1, *shape)


def read_corpus(folder: str | os.PathLike[str]) -> list[Photo]:
    """The photos that a folder's labels.jsonl.gz lists."""
    photos = []
    with gzip.open(Path(folder, "labels.jsonl.gz"), "rt") as lines:
        for record in map(json.loads, lines):
            faces, ignore = record["faces"], record["ignore"]
            photo = Photo(
                Path(folder, record["image"]),
                record["source"],
                record["scenery"],
                _floats([face["box"] for face in faces], 4),
                tuple(face["box_by"] for face in faces),
                _floats([face.get("points", [[np.nan] * 2] * 5) for face in faces], 5, 2),
                tuple(face.get("points_by", "") for face in faces),
                _floats([region["box"] for region in ignore], 4),
                _floats([region.get("score", np.nan) for region in ignore]),
            )
            photos.append(photo)
    return photos
