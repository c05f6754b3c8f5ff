# How much each detection is supported by clear faces around it. methods/convnet/context.py explains why.


def fill_support(
    const float[:, ::1] detections, Py_ssize_t clear, float along, float across, float size_gap,
    float[::1] support,
):
    """Sum, for each detection, the likeness of each of the first `clear` detections other than itself.

    Likeness falls from 1 to 0 over `along` face sizes along the face's row, over `across` sizes across that
    row, and as the two sizes' difference reaches `size_gap` of their sum. The row of a lying face is upright.
    """
    cdef Py_ssize_t n, other
    cdef const float* face
    cdef const float* neighbour
    cdef float size, neighbour_size, per_x, per_y, x, y, gap, nearness, total
    with nogil:
        for n in range(detections.shape[0]):
            face = &detections[n, 0]
            size = (face[WIDTH] + face[HEIGHT]) / 2
            per_x, per_y = 1 / (along * size), 1 / (across * size)
            if 45 < fabs(face[ROLL]) < 135:
                per_x, per_y = per_y, per_x
            total = 0
            for other in range(clear):
                neighbour = &detections[other, 0]
                x = (neighbour[CENTRE_X] - face[CENTRE_X]) * per_x
                y = (neighbour[CENTRE_Y] - face[CENTRE_Y]) * per_y
                nearness = 1 - x * x - y * y
                if nearness > 0 and other != n:
                    neighbour_size = (neighbour[WIDTH] + neighbour[HEIGHT]) / 2
                    gap = (neighbour_size - size) / ((neighbour_size + size) * size_gap)
                    nearness = max(nearness - gap * gap, 0)
                    total += nearness * nearness
            support[n] = total
