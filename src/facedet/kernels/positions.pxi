"""Lists of window positions, each a row of x and y."""


def positions_within(const int32_t[:, ::1] positions, Py_ssize_t last_x, Py_ssize_t last_y):
    """Whether every position lies from 0, 0 to last_x, last_y."""
    cdef Py_ssize_t i
    for i in range(positions.shape[0]):
        if not (0 <= positions[i, 0] <= last_x and 0 <= positions[i, 1] <= last_y):
            return False
    return True


def positions_beside(const int32_t[:, ::1] centres, uint8_t[:, ::1] visited, int32_t[:, ::1] out):
    """List and mark the cells of `visited` next to `centres` that are not yet marked. Returns how many.

    `out` has room for nine to each centre.
    """
    cdef Py_ssize_t i, x, y, left, top, count = 0
    with nogil:
        for i in range(centres.shape[0]):
            left, top = <Py_ssize_t>centres[i, 0] - 1, <Py_ssize_t>centres[i, 1] - 1
            for y in range(max(top, 0), min(top + 3, visited.shape[0])):
                for x in range(max(left, 0), min(left + 3, visited.shape[1])):
                    if not visited[y, x]:
                        visited[y, x] = True
                        out[count, 0], out[count, 1] = x, y
                        count += 1
    return count
