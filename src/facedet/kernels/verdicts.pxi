# From a checking network's outputs to faces. In NumPy these few rows would cost a tenth of a small picture.
# A verdict is a row of floats: a box as in proposals.pxi, the roll in degrees, and five points.

from libc.math cimport atan2, cos, sin

cdef double DEGREE = 0.017453292519943295


def aim_views(const float[:, ::1] boxes, float scale, float margin, float tilted, float[:, ::1] views):
    """A view of each box, in steps of `scale` times its size plus `margin`, turned if it is over `tilted`."""
    cdef Py_ssize_t n
    cdef double step, angle
    with nogil:
        for n in range(boxes.shape[0]):
            step = sqrt(boxes[n, 2] * boxes[n, 3]) * scale + margin
            angle = boxes[n, 5] * DEGREE if boxes.shape[1] > 5 and fabs(boxes[n, 5]) > tilted else 0
            views[n, 0], views[n, 1], views[n, 6] = boxes[n, 0], boxes[n, 1], step
            views[n, 2] = views[n, 5] = step * cos(angle)
            views[n, 3], views[n, 4] = -step * sin(angle), step * sin(angle)


cdef inline void place_point(
    const int32_t* output, const float* view, double unit, float* point
) noexcept nogil:
    cdef double across = output[0] * HEAD_UNIT * unit, down = output[1] * HEAD_UNIT * unit
    point[0] = view[0] + across * view[2] + down * view[4]
    point[1] = view[1] + across * view[3] + down * view[5]


def read_verdicts(
    const int32_t[:, :, :, ::1] outputs, const float[:, ::1] views, double unit, const float[:, ::1] boxes,
    const float[:] scan_logits, const float[::1] arbiter, float[:, ::1] evidence, float[:, ::1] verdicts,
):
    """Place each view's outputs in the picture, and weigh its evidence into one logit.

    The evidence is a constant, this network's logit, the scan's, how small the face is, that times this
    network's logit, and the logit of the box that was looked at.
    """
    cdef Py_ssize_t n, k
    cdef float* row
    cdef float* p
    cdef const int32_t* output
    with nogil:
        for n in range(outputs.shape[0]):
            output, row, p = &outputs[n, 0, 0, 0], &verdicts[n, 0], &verdicts[n, 6]
            place_point(output + 1, &views[n, 0], unit, row)
            for k in range(2):
                row[2 + k] = side_of(output[3 + k]) * unit * views[n, 6]
            for k in range(0, 10, 2):
                place_point(output + 5 + k, &views[n, 0], unit, p + k)
            # The line of the eyes and mouth, plus the line from eyes to mouth, which a profile keeps.
            row[5] = atan2(
                p[1] - p[3] + p[7] - p[9] + p[6] + p[8] - p[0] - p[2],
                p[2] - p[0] + p[8] - p[6] + p[7] + p[9] - p[1] - p[3],
            ) / DEGREE
            evidence[n, 0], evidence[n, 1], evidence[n, 2] = 1, output[0] * HEAD_UNIT, scan_logits[n]
            evidence[n, 3] = min(max(log2(row[2] * row[3]) / 2 - 6, -3), 0)
            evidence[n, 4], evidence[n, 5] = evidence[n, 1] * evidence[n, 3], boxes[n, 4]
            row[4] = 0
            for k in range(6):
                row[4] += evidence[n, k] * arbiter[k]
            if views[n, 3]:  # a box in a turned view is not parallel to the picture's sides
                memcpy(row, &boxes[n, 0], 4 * sizeof(float))


def finish_faces(float[:, ::1] verdicts, float width, float height, float threshold):
    """Turn verdicts into corner, sides and score, clipped; move those that count to the front."""
    cdef Py_ssize_t n, k, kept = 0
    cdef float row[16]
    cdef float low
    with nogil:
        for n in range(verdicts.shape[0]):
            memcpy(row, &verdicts[n, 0], sizeof(row))
            for k in range(2):
                low = max(row[k] - row[2 + k] / 2, 0)
                row[k], row[2 + k] = low, min(row[k] + row[2 + k] / 2, height if k else width) - low
            row[4] = 1 / (1 + exp(-row[4]))
            if row[4] >= threshold and min(row[2], row[3]) > 0:
                memcpy(&verdicts[kept, 0], row, sizeof(row))
                kept += 1
    return kept
