import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facedet
from convnet_reference import random_resnet
from facedet.boxes import iou
from facedet.cli import main
from facedet.evaluation import average_precision, detect_all
from facedet.labels import read_corpus
from facedet.methods import shipped_model
from facedet.training.convnet_designs import LARGE_PROPOSAL_LAYERS, LARGE_STAGE_LAYERS, RESNET_STAGE_LAYERS

torch = pytest.importorskip("torch")

from facedet.training.convnet import (  # noqa: E402
    backbone,
    fine_tuning,
    growth,
    mining,
    optimise,
    proposal_task,
    quantise,
    refinement_task,
    store,
    train,
    workers,
)

PORTRAIT = Path(__file__).parent / "data" / "astronaut.jpg"


@pytest.fixture
def corpus(tmp_path):
    """Thirty pictures of clutter, each with one drawn face."""
    rng, lines = np.random.default_rng(0), []
    for index in range(30):
        picture = Image.fromarray(rng.integers(0, 200, (12, 12, 3), np.uint8)).resize((96, 96))
        face = np.full((8, 8, 3), 240, np.uint8)
        face[2, [2, 5]] = face[5, 2:6] = 0
        side = int(rng.integers(22, 40))
        x, y = rng.integers(0, 96 - side, 2).tolist()
        picture.paste(Image.fromarray(face).resize((side, side)), (x, y))
        picture.save(tmp_path / f"{index}.png")
        points = np.array([[2.5, 2.5], [5.5, 2.5], [4, 4], [2, 5.5], [6, 5.5]]) * side / 8 + [x, y]
        lines.append(
            {"image": f"{index}.png", "faces": [{"box": [x, y, side, side], "points": points.tolist()}]}
        )
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return tmp_path


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(refinement_task, "FACES", 24)
    monkeypatch.setattr(refinement_task, "NEGATIVES", 24)
    monkeypatch.setattr(fine_tuning, "SHARES", [1.0])


def share_found(photos, model):
    best = [facedet.detect(photo.path, model, 0.02).boxes[:1] for photo in photos]
    return np.mean([(iou(box, photo.boxes) > 0.5).any() for box, photo in zip(best, photos, strict=True)])


def test_the_command_learns_a_new_kind_of_face(corpus, monkeypatch):
    monkeypatch.setattr(proposal_task, "MINE_EVERY", 40)
    steps = ["--scan-steps=80", "--check-steps=50", f"--work-folder={corpus / 'work'}"]
    assert main(["train", "convnet", str(corpus), "-o", str(corpus / "model.npz"), "-q", *steps]) == 0
    assert share_found(read_corpus(corpus), facedet.load_model(corpus / "model.npz")) > 0.8
    assert not list((corpus / "work").glob("photos-*")), "the copies of the photos must go"


def test_an_interrupted_run_resumes_to_the_same_model(corpus, monkeypatch):
    monkeypatch.setattr(optimise, "SAVE_EVERY", 2)
    monkeypatch.setattr(refinement_task, "REWEIGH_EVERY", 2)
    options = {"start_from": "convnet", "design": "default", "scan_steps": 3, "check_steps": 5}
    whole = train(read_corpus(corpus), work_folder=corpus / "a", **options)

    prepare, steps = refinement_task.RefinementTask.prepare, []

    def interrupted(task, network, step, random):
        steps.append(step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        prepare(task, network, step, random)

    monkeypatch.setattr(refinement_task.RefinementTask, "prepare", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(read_corpus(corpus), work_folder=corpus / "b", **options)
    resumed = train(read_corpus(corpus), work_folder=corpus / "b", **options)
    assert steps == [0, 1, 2, 3, 2, 3, 4, 0, 1, 2, 3, 4]
    np.testing.assert_equal(resumed.arrays(), whole.arrays())
    assert not np.array_equal(
        whole.stages[1].network.packed, shipped_model("convnet").stages[1].network.packed
    )


def test_a_design_can_take_another_models_stages_and_train_the_rest(corpus, monkeypatch):
    monkeypatch.setattr(backbone, "download", random_resnet)
    monkeypatch.setattr(backbone, "STEM_ROUNDS", 1)
    options = {"start_from": "convnet", "design": "large", "stages_from": "convnet", "scan_steps": 1}
    model = train(read_corpus(corpus), check_steps=1, work_folder=corpus / "work", **options)
    assert model.proposal_network.layers == LARGE_PROPOSAL_LAYERS
    assert model.stages[2].network.layers == RESNET_STAGE_LAYERS
    for stage, given in zip(model.stages[:2], shipped_model("convnet").stages, strict=True):
        np.testing.assert_equal(stage.network.arrays(""), given.network.arrays(""))


def test_training_the_resnet_stage_further_leaves_its_first_layers_alone():
    start = shipped_model("convnet-large").stages[2].network
    network = backbone.frozen(quantise.dequantise(start))
    trained = [convolution.weight.requires_grad for convolution in network.convolutions]
    assert trained == 6 * [False] + 13 * [True]


def test_hardship_raises_the_share_of_altered_crops(corpus):
    stored = store.Store(read_corpus(corpus), [False] * 30, corpus / "work", progress=False)
    model = shipped_model("convnet")
    mined = mining.mine(stored, np.arange(30), model.proposal_network, np.full(4, -8.0))

    def altered(hardship):
        task = refinement_task.RefinementTask(
            stored, mined, model.stages[0].crop_size, 12, 40, hardship=hardship
        )
        return task.batch(np.random.default_rng(0)).altered.mean()

    assert altered(0) == 0
    assert altered(2) > 1.5 * altered(1) > 0


def test_a_backbone_that_cannot_be_fetched_stops_the_run_before_any_work(corpus, monkeypatch):
    def offline():
        raise OSError("no connection")

    monkeypatch.setattr(backbone, "download", offline)
    with pytest.raises(OSError, match="no connection"):
        train(read_corpus(corpus), design="large", work_folder=corpus / "work")
    assert not (corpus / "work").exists()


def test_no_steps_keep_the_networks_and_fit_the_calibration_alone(corpus):
    start = shipped_model("convnet")
    options = {"start_from": "convnet", "stages_from": "convnet", "scan_steps": 0}
    model = train(read_corpus(corpus), work_folder=corpus / "work", design="default", **options)
    np.testing.assert_equal(model.proposal_network.arrays(""), start.proposal_network.arrays(""))
    assert not np.array_equal(model.stages[0].calibration, start.stages[0].calibration)
    with pytest.raises(ValueError, match="needs training"):
        train(read_corpus(corpus), work_folder=corpus / "work", design="large", **options)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_workers_draw_the_same_large_batches_as_the_main_process(corpus, monkeypatch):
    options = {"start_from": "convnet", "design": "default", "scan_steps": 1, "check_steps": 1}
    monkeypatch.setattr(proposal_task, "MINED_PHOTOS", 10)
    alone = train(read_corpus(corpus), work_folder=corpus / "a", batch_multiple=2, **options)
    monkeypatch.setattr(workers, "worker_count", lambda device: 1)
    helped = train(read_corpus(corpus), work_folder=corpus / "b", batch_multiple=2, **options)
    np.testing.assert_equal(helped.arrays(), alone.arrays())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named_before_any_work(corpus):
    with pytest.raises(ValueError, match="NVIDIA GPU"):
        train(read_corpus(corpus), device="cuda", work_folder=corpus / "work")
    assert not (corpus / "work").exists()


def test_fine_tuning_gains_and_keeps_what_it_knew(corpus, portrait, capsys):
    no_points = {"points": np.full((1, 5, 2), np.nan, np.float32), "points_by": ("",)}
    photos = [replace(photo, **no_points) for photo in read_corpus(corpus)]
    model = train(photos, start_from="convnet", scan_steps=25, check_steps=20, work_folder=corpus / "work")
    held_out = [photo for photo in photos if photo.is_one_in(fine_tuning.HELD_OUT)]
    before, after = (average_precision(held_out, detect_all(held_out, each)) for each in ("convnet", model))
    assert after > before + 0.1
    assert (
        f"{len(held_out)} held-out photos: {before:.3f} before, {after:.3f} after" in capsys.readouterr().err
    )
    faces, expected = facedet.detect(portrait, model), facedet.detect(portrait)
    assert iou(faces.boxes, expected.boxes).max() > 0.85
    np.testing.assert_allclose(faces.landmarks, expected.landmarks, atol=3)


def test_fine_tuning_that_does_harm_returns_the_starting_weights(corpus, monkeypatch, capsys):
    monkeypatch.setattr(fine_tuning, "SCHEDULE", fine_tuning.SCHEDULE._replace(learning_rate=0.02))
    start, photos = shipped_model("convnet"), []
    for photo in read_corpus(corpus):
        if photo.is_one_in(fine_tuning.HELD_OUT):  # real faces, of which the other photos teach nothing
            photo.path.write_bytes(PORTRAIT.read_bytes())
            photo = replace(photo, boxes=np.array([[178, 65, 92, 115]], np.float32))
        photos.append(photo)
    model = train(photos, start_from="convnet", scan_steps=3, check_steps=3, work_folder=corpus / "work")
    np.testing.assert_equal(model.arrays(), start.arrays())
    assert "the weights are unchanged" in capsys.readouterr().err


@pytest.mark.parametrize("start_from", [None, "convnet"])
def test_too_few_photos_to_hold_any_out_are_refused(corpus, start_from):
    photos = [photo for photo in read_corpus(corpus) if not photo.is_one_in(5)][:3]
    with pytest.raises(ValueError, match=r"too few photos with faces \(3\)"):
        train(photos, start_from=start_from, work_folder=corpus / "work")


def test_photos_without_faces_are_refused(tmp_path):
    Image.new("L", (50, 50)).save(tmp_path / "a.png")
    (tmp_path / "labels.jsonl").write_text('{"image": "a.png", "faces": []}')
    with pytest.raises(ValueError, match="no faces"):
        train(read_corpus(tmp_path), work_folder=tmp_path / "work")


def test_small_faces_added_to_the_labels_are_decoded_at_their_scale(tmp_path):
    Image.new("L", (800, 600)).save(tmp_path / "a.png")
    large, small = {"box": [0, 0, 400, 400]}, {"box": [500, 500, 20, 20]}
    for faces, sizes in ([large], [50]), ([large, small], [400, 20]):
        (tmp_path / "labels.jsonl").write_text(json.dumps({"image": "a.png", "faces": faces}))
        stored = store.Store(read_corpus(tmp_path), [False], tmp_path / "work", progress=False)
        assert stored.face_sizes.tolist() == sizes


def test_labels_follow_their_photos_when_those_are_stored_turned(corpus, monkeypatch):
    monkeypatch.setattr(store, "TURNED_SHARE", 1)
    stored = store.Store(read_corpus(corpus), [False] * 30, corpus / "work", progress=False)
    assert set(stored.rolls.round() % 360) == {90, 180, 270}
    for photo, (x, y, width, height) in enumerate(stored.boxes.astype(int)):
        pixels, levels = stored.octaves(photo)
        grey = pixels[levels[0, 0] : levels[0, 1]].reshape(96, 96)
        assert np.median(grey[y : y + height, x : x + width]) > 220, "the face is lighter than the clutter"
        eyes = stored.points[photo, :2].astype(int)
        assert grey[eyes[:, 1], eyes[:, 0]].max() < 80


def face_cells(portrait, side):
    """A hundred crops of side x side cells, each further off its face."""
    pixels = 4 * side
    heads = np.tile(portrait[20:220:4, 130:330:4, 1], (13, 13))[: 10 * pixels, : 10 * pixels]
    patches = heads.reshape(10, side, 4, 10, side, 4).transpose(0, 3, 1, 4, 2, 5)
    cells = np.full((100, side, side, 20), 64, np.uint8)
    cells[..., :16], cells[..., 17:] = patches.reshape(100, side, side, 16) >> 1, 0
    return cells


def test_quantising_keeps_the_outputs(portrait):
    shipped, cells = shipped_model("convnet").stages[0].network, face_cells(portrait, 12)
    floats = quantise.dequantise(shipped)
    expected = floats(torch.from_numpy(cells))[0].detach().numpy()[:, 0, 0, :15]
    for network in shipped, quantise.quantise(floats, torch.from_numpy(cells)):
        errors = network(cells)[:, 0, 0, :15] / 2**20 - expected
        root_mean_squares = np.sqrt((errors**2).mean(axis=0))
        assert (root_mean_squares < 0.1 * expected.std(axis=0)).all()


def test_a_grown_network_computes_what_the_small_one_did(portrait):
    small = quantise.dequantise(shipped_model("convnet").proposal_network)
    cells = torch.from_numpy(face_cells(portrait, 12)[:10])
    for grown, expected in zip(growth.grown(small, LARGE_PROPOSAL_LAYERS)(cells), small(cells), strict=True):
        np.testing.assert_allclose(grown.detach(), expected.detach(), atol=1e-3)
    with pytest.raises(ValueError, match="do not fit"):
        growth.grown(small, LARGE_STAGE_LAYERS)
