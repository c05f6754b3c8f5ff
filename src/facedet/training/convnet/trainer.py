"""`train`: a new convnet, or one that is fine-tuned."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...labels import Photo
from ...labels.corpus import HELD_OUT
from ...methods import METHODS, load_model, shipped_model
from ...methods.convnet import ConvNet
from ...methods.convnet.network import Network
from .. import options
from ..convnet_designs import DESIGNS, RESNET_STAGE_LAYERS, design_of
from . import backbone, fine_tuning
from .calibration import calibrated
from .distillation import Rehearsal
from .optimise import Schedule
from .run import Run
from .store import SMALLEST_FACE, Store

FROM_A_MODEL = Schedule(learning_rate=0.0018, weight_decay=0.03, full_rate_from=50_000)


def train(
    photos: Sequence[Photo],
    seed: int = 0,
    progress: bool = False,
    start_from: str | os.PathLike[str] | None = None,
    scan_steps: int | None = None,
    check_steps: int | None = None,
    work_folder: str | os.PathLike[str] = options.WORK_FOLDER,
    design: str | None = None,
    stages_from: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    batch_multiple: int = 1,
) -> ConvNet:
    """Train a convnet on labelled photos. With `start_from` and no `design`, fine-tune that model.

    Args:
        photos: What `facedet.labels.read_corpus` returns.
        seed: Fixes every random choice.
        progress: Show progress bars.
        start_from: A model file, or the name of a shipped convnet, whose weights training starts from.
        scan_steps: Batches for the proposal network. With a design, 0 keeps that of `start_from` as it is.
        check_steps: Batches for each refinement stage. The third stage of "large" gets a fifth as many.
        work_folder: Holds the checkpoints and, until training succeeds, the decoded photos (1.5 bytes a
            pixel). An interrupted run goes on from them when it is called again with the same arguments.
        design: "default" or "large": the layers and settings of the model to train.
        stages_from: A model whose refinement stages the design takes as they are. Any that it lacks are
            trained.
        device: "cpu", or "cuda" for an NVIDIA GPU on Linux. The processor's cores then draw the batches.
        batch_multiple: How many times the usual size a batch is. A GPU needs 8 or more to be busy.

    Returns:
        The integer model. After fine-tuning it is never worse than `start_from` on the held-out photos.

    Raises:
        ValueError: An argument is out of range, or the photos are too few to train on and to hold some out.

    Example:
        train(read_corpus("classrooms"), start_from="convnet").save("classrooms.npz")
    """
    start = None if start_from is None else _convnet(start_from)
    donor = None if stages_from is None else _convnet(stages_from)
    tuned = start if design is None else None
    if design is not None and design not in DESIGNS:
        raise ValueError(f"unknown design {design!r}; choose from {', '.join(DESIGNS)}")
    if tuned and donor:
        raise ValueError("fine-tuning keeps the starting model's stages: name a design to take another's")
    plan = design_of(tuned) if tuned else DESIGNS[design or "default"]
    given = [stage.network for stage in donor.stages[: len(plan.stages)]] if donor else []

    defaults = options.FINE_TUNING_STEPS if tuned else options.TRAINING_STEPS
    scan_steps = defaults.scan if scan_steps is None else scan_steps
    check_steps = defaults.check if check_steps is None else check_steps
    kept = start.proposal_network if start and design and scan_steps == 0 else None
    if kept and kept.layers != plan.proposal_layers:
        raise ValueError("the starting model's proposal network is not the design's, so it needs training")
    if check_steps < 1 or (scan_steps < 1 and not kept):
        raise ValueError("each network needs at least one step of training")
    if batch_multiple < 1:
        raise ValueError(f"the batch multiple must be at least 1, not {batch_multiple}")
    torch_device = _device(device)
    inherited = max(len(given), len(start.stages) if start else 0)
    if any(stage.layers == RESNET_STAGE_LAYERS for stage in plan.stages[inherited:]):
        backbone.download()  # now, so that a failure does not come hours into the run

    held_out = _held_out(photos, fine_tuning.HELD_OUT if tuned else HELD_OUT)
    folder = Path(work_folder)
    store = Store(photos, held_out, folder, progress)
    if not store.face_weights().any():
        raise ValueError(f"no faces to train on: all of them are under {SMALLEST_FACE} pixels")

    schedule = fine_tuning.SCHEDULE if tuned else FROM_A_MODEL
    run = Run(store, folder, plan, start, schedule, seed, progress, torch_device, batch_multiple)
    if tuned:
        run = replace(run, rehearsal=Rehearsal(tuned, folder))
        judges = [photo for photo, is_held_out in zip(photos, held_out, strict=True) if is_held_out]
        model = fine_tuning.fine_tuned(run, tuned, judges, scan_steps, check_steps)
    else:
        model = _completed(run, kept or run.proposal_network(scan_steps).integers(), check_steps, given)
    store.delete_photos()

    record = {
        "photos": len(photos),
        "faces": sum(len(photo.boxes) for photo in photos),
        "seed": seed,
        "design": design,
        "scan_steps": scan_steps,
        "check_steps": 0 if len(given) == len(plan.stages) else check_steps,
        "batch_multiple": batch_multiple,
        "fine_tuned_from": start.record if start else None,
        "stages_from": donor.record if donor else None,
    }
    return replace(model, record=record | model.record)


def _completed(run: Run, proposal_network: Network, check_steps: int, given: Sequence[Network]) -> ConvNet:
    """The calibrated model that has this proposal network, the `given` stages and then new ones."""
    trained = [stage.integers() for stage in run.stages(proposal_network, check_steps, given)]
    model = run.design.with_networks(proposal_network, [*given, *trained])
    return calibrated(model, run.store, np.flatnonzero(run.store.held_out))


def _held_out(photos: Sequence[Photo], one_in: int) -> list[bool]:
    """Which photos are kept from training. There must be faces on both sides."""
    with_faces = [index for index, photo in enumerate(photos) if len(photo.boxes)]
    if not with_faces:
        raise ValueError("no faces to train on: the labels mark none")
    held_out = [photo.is_one_in(one_in) for photo in photos]
    if not any(held_out[index] for index in with_faces):  # by chance, no name drew the lot
        for index in with_faces[one_in - 1 :: one_in]:
            held_out[index] = True
    if {held_out[index] for index in with_faces} != {True, False}:
        raise ValueError(
            f"too few photos with faces ({len(with_faces)}) to train on some and judge the result on others: "
            f"one in {one_in} is held out. Label more photos"
        )
    return held_out


def _device(name: str) -> torch.device:
    if name not in options.DEVICES:
        raise ValueError(f"unknown device {name!r}; choose from {', '.join(options.DEVICES)}")
    if name == "cuda" and not (sys.platform == "linux" and torch.cuda.is_available()):
        raise ValueError("training on cuda needs Linux, an NVIDIA GPU and a build of PyTorch that can use it")
    return torch.device(name)


def _convnet(name: str | os.PathLike[str]) -> ConvNet:
    name = os.fspath(name)
    model = shipped_model(name) if name in METHODS else load_model(name)
    if not isinstance(model, ConvNet):
        raise ValueError(f"{name} is a {model.kind} model, not a convnet")
    return model
