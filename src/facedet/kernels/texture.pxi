# Duta and Jain's three feature sets, from windows that are already equalised.

from libc.math cimport sqrt


def rank_levels(const float[::1] ranks, uint8_t[::1] out):
    cdef Py_ssize_t i, count = ranks.shape[0]
    cdef const float* source = &ranks[0]
    cdef uint8_t* levels = &out[0]
    with nogil:
        for i in range(count):  # the thousandth lifts a rank that rounding left just under a level's edge
            levels[i] = <uint8_t><int32_t>(source[i] * <float>16 + <float>16.001)


def cell_means(const uint8_t[:, :, ::1] windows, int32_t[::1] columns, float[:, :, ::1] out):
    cdef Py_ssize_t width = windows.shape[2], n, row, column, y, x
    cdef Py_ssize_t high = windows.shape[1] // out.shape[1], wide = width // out.shape[2]
    cdef float share = <float>1 / (high * wide)
    cdef int32_t* sums = &columns[0]
    cdef const uint8_t* pixels
    cdef int32_t total
    with nogil:
        for n in range(windows.shape[0]):
            for row in range(out.shape[1]):
                pixels = &windows[n, row * high, 0]
                for x in range(width):
                    sums[x] = pixels[x]
                for y in range(1, high):
                    for x in range(width):
                        sums[x] += pixels[y * width + x]
                for column in range(out.shape[2]):
                    total = 0
                    for x in range(column * wide, (column + 1) * wide):
                        total += sums[x]
                    out[n, row, column] = total * share


def region_histograms(const uint8_t[:, :, ::1] windows, float[:, :, :, ::1] out):
    cdef Py_ssize_t n, row, column, y, x, i
    cdef Py_ssize_t high = windows.shape[1] // out.shape[1], wide = windows.shape[2] // out.shape[2]
    cdef float share = <float>1 / (high * wide)
    cdef const uint8_t* pixels
    cdef int32_t[8] counts
    cdef unsigned long long packed  # a row's eight counts, a byte each, stay in one register
    with nogil:
        for n in range(windows.shape[0]):
            for row in range(out.shape[1]):
                for column in range(out.shape[2]):
                    for i in range(8):
                        counts[i] = 0
                    packed = 0
                    for y in range(high):
                        pixels = &windows[n, row * high + y, column * wide]
                        for x in range(wide):
                            packed += <unsigned long long>1 << (2 * (pixels[x] & 28))
                        if high * wide > 255 or y == high - 1:
                            for i in range(8):
                                counts[i] += <uint8_t>(packed >> (8 * i))
                            packed = 0
                    for i in range(8):
                        out[n, row, column, i] = counts[i] * share


cdef inline int64_t _table_sum(
    const int64_t* table, Py_ssize_t stride, Py_ssize_t y, Py_ssize_t x, Py_ssize_t high, Py_ssize_t wide
) noexcept nogil:
    table += y * stride + x
    return table[high * stride + wide] - table[high * stride] - table[wide] + table[0]


def texture_correlations(
    const uint8_t[:, :, ::1] windows,
    const int32_t[:, ::1] translations,
    int16_t[:, ::1] padded,
    int64_t[:, ::1] table,
    float[:, ::1] out,
):
    # Zeros to the right of each row make a translation's sum of products one flat dot product. One
    # summed-area table holds the sums of the levels in its low halves and of their squares in its high halves.
    cdef Py_ssize_t height = windows.shape[1], width = windows.shape[2], stride = padded.shape[1]
    cdef Py_ssize_t n, k, y, x, dx, dy, high, wide
    cdef int16_t* flat = &padded[0, 0]
    cdef int64_t* sums = &table[0, 0]
    cdef const int16_t* moved
    cdef const uint8_t* pixels
    cdef int64_t running, level, here, there, pairs, sum_here, sum_there
    cdef int32_t products
    cdef double spread
    with nogil:
        for n in range(windows.shape[0]):
            for y in range(height):
                pixels = &windows[n, y, 0]
                running = 0
                for x in range(width):
                    level = pixels[x]
                    flat[y * stride + x] = <int16_t>level
                    running += level + ((level * level) << 32)
                    sums[(y + 1) * (width + 1) + x + 1] = sums[y * (width + 1) + x + 1] + running
            for k in range(translations.shape[0]):
                dx, dy = translations[k, 0], translations[k, 1]
                high, wide = height - dy, width - (dx if dx > 0 else -dx)
                moved = flat + dy * stride + dx
                products = 0
                for x in range(high * stride):
                    products += flat[x] * moved[x]
                here = _table_sum(sums, width + 1, 0, -dx if dx < 0 else 0, high, wide)
                there = _table_sum(sums, width + 1, dy, dx if dx > 0 else 0, high, wide)
                pairs, sum_here, sum_there = high * wide, <uint32_t>here, <uint32_t>there
                spread = <double>(pairs * (here >> 32) - sum_here * sum_here)
                spread *= <double>(pairs * (there >> 32) - sum_there * sum_there)
                out[n, k] = <float>((pairs * products - sum_here * sum_there) / sqrt(spread)) if spread else 0
