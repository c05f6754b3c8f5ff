import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

import facedet
from facedet.detector import modelfile
from facedet.detector.modelfile import read_model, write_model

ARRAYS = {
    "weights": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "step": np.int32(3),
    "none": np.zeros((0, 2)),
}


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "model.npz", "rowley", ARRAYS, {"seed": 1})
    return tmp_path / "model.npz"


def assert_whole(file):
    assert (file.kind, file.record) == ("rowley", {"seed": 1})
    np.testing.assert_equal(file.arrays, ARRAYS)


def test_round_trip_and_numpy_reads_it(path):
    assert_whole(read_model(path))
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez_compressed(path, **arrays)
    assert_whole(read_model(path))


def test_every_truncation_is_refused(path):
    data = path.read_bytes()
    for length in range(0, len(data), 3):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"model\.npz: not a usable facedet model"):
            facedet.load_model(path)


def test_an_altered_byte_is_refused_or_changes_nothing(path):
    data, refused = path.read_bytes(), 0
    for index, flip in enumerate(np.random.default_rng(0).integers(1, 256, len(data))):
        path.write_bytes(data[:index] + bytes([data[index] ^ flip]) + data[index + 1 :])
        try:
            assert_whole(read_model(path))
        except ValueError:
            refused += 1
    assert refused > len(data) / 2


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ([], "no facedet header"),
        ({"format": "facedet", "version": 5}, "version 5"),
        ({"format": "facedet", "version": 1, "kind": [], "record": {}}, "malformed"),
        ({"format": "facedet", "version": 1, "kind": "os", "record": {}}, "unknown method"),
    ],
)
def test_wrong_headers(path, header, cause):
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    with pytest.raises(ValueError, match=cause):
        facedet.load_model(path)


def test_pickles_are_never_loaded(path):
    np.savez(path, weights=np.array([{}]))
    with pytest.raises(ValueError, match="pickles are never loaded"):
        read_model(path)


def test_an_announced_shape_is_not_allocated(path):
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("huge.npy", member.getvalue())
    with pytest.raises(ValueError, match="does not hold"):
        read_model(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_size_limit_holds_before_inflating(path, monkeypatch, save):
    monkeypatch.setattr(modelfile, "MAX_BYTES", 2**20)
    save(path, zeros=np.zeros(2**22, np.uint8))
    tracemalloc.start()
    with pytest.raises(ValueError, match="over the limit of 1 MiB"):
        read_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_arrays_are_checked_by_name_type_shape_and_value(path):
    file = read_model(path)
    assert file.array("weights", np.float32, 3, None).flags.c_contiguous
    for asked in ("absent", np.float32), ("weights", np.int8, 3, 2), ("weights", np.float32, 2, 3):
        with pytest.raises(ValueError, match=asked[0]):
            file.array(*asked)
    file.arrays["weights"][0, 0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        file.array("weights", np.float32, 3, 2)
