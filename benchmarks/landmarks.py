"""Landmark error beside YuNet's, on a labelled folder's held-out faces whose points people placed."""

import argparse

import numpy as np

from facedet import load_model
from facedet.evaluation import Table, detect_all, landmark_errors
from facedet.labels import read_corpus
from peers import for_mixed_sizes

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", help="a model file (default: the shipped convnet)")
    args = parser.parse_args()
    detectors = {
        "convnet": load_model(args.model) if args.model else "convnet",
        "YuNet": for_mixed_sizes("yunet-onnxruntime"),
    }
    photos = [photo for photo in read_corpus(args.corpus) if photo.held_out and "people" in photo.points_by]
    errors = np.array([landmark_errors(photos, detect_all(photos, each)) for each in detectors.values()])
    found = ~np.isnan(errors)
    both = errors[:, found.all(axis=0)]
    rows = zip(detectors, found.sum(axis=1), both.mean(axis=1), np.median(both, axis=1), strict=True)
    title = f"Landmark error as a share of the eye distance, on the {both.shape[1]:,} faces that both find"
    header = ["Detector", f"Found of {errors.shape[1]:,}", "Mean", "Median"]
    print(
        Table(
            title,
            header,
            [[name, found, f"{mean:.4f}", f"{median:.4f}"] for name, found, mean, median in rows],
        )
    )
