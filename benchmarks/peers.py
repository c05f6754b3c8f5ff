"""Other detectors, each set up to be as fast as it can from an RGB array to boxes.

Each is a `facedet.Detector`, so the scorers take it. For timing, call it directly: `peer(rgb)`.
YuNet's ONNX files are read from `folder`, or else from $FACEDET_SHARED/peers.
"""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from facedet import Detector, Faces

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

STRIDES = (8, 16, 32)
OVERLAP = 0.3


def model_path(name, folder=None):
    if folder is None and "FACEDET_SHARED" not in os.environ:
        raise FileNotFoundError(f"set FACEDET_SHARED to a folder that holds peers/{name}")
    path = Path(folder or Path(os.environ["FACEDET_SHARED"], "peers"), name)
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing")
    return str(path)


def opencv(threads):
    import cv2

    cv2.setNumThreads(threads)
    return cv2


class Peer(Detector):
    def find(self, picture, search):
        rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        faces = self(rgb, search.threshold)
        return faces[np.argsort(-faces.scores, kind="stable")]


class YuNetOpenCV(Peer):
    threshold = 0.6

    def __init__(self, folder=None, threads=1):
        self.cv2 = opencv(threads)
        path = model_path("face_detection_yunet_2023mar.onnx", folder)
        self.network = self.cv2.FaceDetectorYN.create(path, "", (320, 320), self.threshold, OVERLAP)

    def __call__(self, rgb, threshold=threshold):
        size = rgb.shape[1::-1]
        if self.network.getInputSize() != size:
            self.network.setInputSize(size)
        self.network.setScoreThreshold(threshold)
        rows = self.network.detect(self.cv2.cvtColor(rgb, self.cv2.COLOR_RGB2BGR))[1]
        return Faces(size) if rows is None else Faces(size, rows[:, :4], rows[:, 14], rows[:, 4:14])


class YuNetRuntime(Peer):
    """YuNet on a general runtime. The network is compiled for each size, unless `fixed` is false."""

    threshold = 0.6
    outputs = tuple(f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox", "kps"))

    def __init__(self, folder=None, threads=1, fixed=True):
        self.path, self.threads, self.fixed = model_path("yunet_s_dynamic.onnx", folder), threads, fixed
        self.cv2 = opencv(threads)
        self.compile = lru_cache(8)(self.compile)

    def __call__(self, rgb, threshold=threshold, bgr=False):
        """`bgr=True` takes an array straight from `cv2.imread`."""
        height, width = rgb.shape[:2]
        padded = (height + 31) // 32 * 32, (width + 31) // 32 * 32
        heads = self.infer(rgb, padded, bgr)
        boxes, scores, points = [], [], []
        for index, stride in enumerate(STRIDES):
            kind, present, box, marks = (head[0] for head in heads[4 * index : 4 * index + 4])
            squared = (kind * present).ravel()
            cells = np.flatnonzero(squared >= threshold**2)
            corners = np.column_stack(np.divmod(cells, padded[1] // stride)[::-1])
            sides = np.exp(box[cells, 2:]) * stride
            boxes.append(np.hstack([(corners + box[cells, :2]) * stride - sides / 2, sides]))
            points.append((corners[:, None] + marks[cells].reshape(-1, 5, 2)) * stride)
            scores.append(np.sqrt(squared[cells]))
        boxes, scores, points = map(np.concatenate, (boxes, scores, points))
        kept = np.array(self.cv2.dnn.NMSBoxes(boxes, scores, 0, OVERLAP, top_k=5000), int)
        return Faces((width, height), boxes[kept], scores[kept], points[kept])


def clear_margin(pixels, height, width):
    """Blank what an earlier, larger picture left in a reused buffer, whose first axes are y and x."""
    pixels[height:] = 0
    pixels[:height, width:] = 0


class YuNetOnnxRuntime(YuNetRuntime):
    def compile(self, padded):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = self.threads, 1
        options.log_severity_level = 3
        if padded:
            for name, length in zip(("batch", "height", "width"), (1, *padded), strict=True):
                options.add_free_dimension_override_by_name(name, length)
        session = onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        return session, np.zeros((3, *padded), np.float32) if padded else None

    def infer(self, pixels, padded, bgr):
        session, planes = self.compile(padded if self.fixed else None)
        if planes is None:
            planes = np.empty((3, *padded), np.float32)
        height, width = pixels.shape[:2]
        clear_margin(planes.transpose(1, 2, 0), height, width)
        for plane, channel in zip(planes if bgr else planes[::-1], self.cv2.split(pixels), strict=True):
            plane[:height, :width] = channel
        return session.run(self.outputs, {"input": planes[None]})


class YuNetOpenVINO(YuNetRuntime):
    def compile(self, padded):
        import openvino as ov

        core = ov.Core()
        model = core.read_model(self.path)
        model.reshape([1, 3, *(padded or (-1, -1))])
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.threads,
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        return core.compile_model(steps.build(), "CPU", settings).create_infer_request()

    def infer(self, pixels, padded, bgr):
        request = self.compile(padded if self.fixed else None)
        tensor = request.get_input_tensor()
        if not self.fixed:
            tensor.shape = [1, *padded, 3]
        height, width = pixels.shape[:2]
        target = tensor.data[0]
        clear_margin(target, height, width)
        if bgr:
            target[:height, :width] = pixels
        else:
            self.cv2.cvtColor(pixels, self.cv2.COLOR_RGB2BGR, target[:height, :width])
        request.infer(share_outputs=True)
        return [request.get_tensor(name).data for name in self.outputs]


def squash(margins):
    """Unbounded confidences as scores in the same order, with 0 at 0.5."""
    margins = np.asarray(margins, float).ravel()
    return 0.5 + margins / (2 + 2 * abs(margins))


class Haar(Peer):
    """OpenCV's default cascade at scale 1.1. The score rises with the number of neighbours: 3 are 0.5."""

    threshold = 0.5

    def __init__(self, folder=None, threads=1):
        self.cv2 = opencv(threads)
        self.cascade = self.cv2.CascadeClassifier(
            self.cv2.data.haarcascades + "haarcascade_frontalface_default.xml"
        )

    def __call__(self, rgb, threshold=threshold):
        grey = self.cv2.cvtColor(rgb, self.cv2.COLOR_RGB2GRAY)
        boxes, counts = self.cascade.detectMultiScale2(grey, 1.1, 3 if threshold >= 0.5 else 1)
        return Faces(grey.shape[::-1], boxes, squash(np.subtract(counts, 4)))


class Dlib(Peer):
    """dlib's HOG detector, upsampled once."""

    threshold = 0.5

    def __init__(self, folder=None, threads=1):
        import dlib

        self.detector = dlib.get_frontal_face_detector()

    def __call__(self, rgb, threshold=threshold):
        found, margins, _ = self.detector.run(rgb, 1, 0.0 if threshold >= 0.5 else -1.0)
        boxes = [(box.left(), box.top(), box.width(), box.height()) for box in found]
        return Faces(rgb.shape[1::-1], boxes, squash(margins))


PEERS = {
    "yunet-opencv": YuNetOpenCV,
    "yunet-onnxruntime": YuNetOnnxRuntime,
    "yunet-openvino": YuNetOpenVINO,
    "haar": Haar,
    "dlib": Dlib,
}


def for_mixed_sizes(name, folder=None):
    """A peer that does not compile itself again for each new size of picture."""
    return PEERS[name](folder, **{"fixed": False} if issubclass(PEERS[name], YuNetRuntime) else {})
