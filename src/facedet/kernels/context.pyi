from ..faces import Floats

def fill_support(
    detections: Floats, clear: int, along: float, across: float, size_gap: float, support: Floats
) -> None: ...
