# Integer convolutional networks, run a row at a time.
#
# Each tensor keeps only its last few rows, in a ring, and a row is made when a later layer asks for
# it. So the work stays in cache and its memory depends on the width alone. A row holds one or more
# strips (pictures side by side), each with a pixel of zeros at both ends.
#
# Weights come in blocks of 16 output channels, 4 inputs at a step. A run is up to 12 steps whose sums
# the model guarantees to fit 16 bits: see methods/convnet/network.py.

cdef extern from "simd/dot.h" nogil:
    enum: TILE_PIXELS, TILE_BLOCKS, RUN_BYTES
    ctypedef void INLINED
    const char* FAMILY
    ctypedef struct Block:
        pass
    Block block_load(const void*)
    Block block_fill(int32_t)
    Block block_widen(const uint8_t*)
    Block block_begin(Block)
    Block block_dot(Block, const uint8_t*, Block)
    Block block_collect(Block, Block)
    Block block_scale(Block, Block, Block)
    void block_store(void*, Block)
    void block_activate(uint8_t*, Block)

cdef enum:
    MAX_TENSORS = 64

family = FAMILY.decode()

cdef struct Layer:  # one row of a network's table
    int32_t source, channels, kernel, stride, skip, head
    int32_t padding, ring, skip_gain, first_weight, first_channel

cdef struct Place:  # where one output pixel reads, is written and finds its skip, in bytes along each row
    Py_ssize_t source, made, skip

cdef struct Tensor:
    uint8_t* rows
    Place* places
    Py_ssize_t width, height, depth, pitch, ring, next_row  # depth and pitch: bytes a pixel and a row

cdef struct Flow:  # a network at work on one input
    const Layer* layers
    const int8_t* weights
    const int32_t* gains
    const int32_t* biases
    Py_ssize_t count, strips
    Tensor tensors[MAX_TENSORS]
    void (*read_row)(const void* source, Py_ssize_t row, const Flow* flow, uint8_t* out) noexcept nogil
    const void* source


cdef void list_places(Flow* flow, Py_ssize_t t) noexcept nogil:
    """Fill a tensor's places. A last, short tile repeats its final pixel."""
    cdef Layer layer = flow.layers[t - 1]
    cdef Tensor source = flow.tensors[layer.source], made = flow.tensors[t]
    cdef Tensor skip = flow.tensors[max(layer.skip, 0)]
    cdef Place* place = made.places
    cdef Py_ssize_t strip, x
    for strip in range(flow.strips):
        for x in range(made.width):
            place.source = (strip * (source.width + 2) + x * layer.stride - layer.padding) * source.depth
            place.made = (strip * (made.width + 2) + x) * made.depth
            place.skip = (strip * (skip.width + 2) + (x >> (skip.width < made.width))) * skip.depth
            place += 1
    for x in range(TILE_PIXELS):
        place[x] = (place - 1)[0]


cdef Py_ssize_t lay_out(
    Flow* flow, Py_ssize_t width, Py_ssize_t height, Py_ssize_t strips, uint8_t* scratch
) noexcept nogil:
    """Size every tensor for an input of width x height cells, and return the bytes needed.

    With `scratch`, also place the tensors in it.
    """
    cdef Py_ssize_t t, places, used = 0
    cdef Tensor* tensor
    cdef const Layer* layer
    flow.strips = strips
    for t in range(flow.count + 1):
        tensor = &flow.tensors[t]
        tensor.width, tensor.height, tensor.depth, tensor.ring = width, height, CELL_BYTES, 4
        if t:
            layer = &flow.layers[t - 1]
            tensor.width = flow.tensors[layer.source].width // layer.stride
            tensor.height = flow.tensors[layer.source].height // layer.stride
            tensor.depth, tensor.ring = layer.channels * (4 if layer.head else 1), layer.ring
        tensor.pitch, tensor.next_row = strips * (tensor.width + 2) * tensor.depth, 0
        used = (used + 63) // 64 * 64
        places = used
        used += (strips * tensor.width + TILE_PIXELS) * sizeof(Place)
        if scratch:
            tensor.places, tensor.rows = <Place*>(scratch + places), scratch + used
            if t:
                list_places(flow, t)
        used += tensor.pitch * tensor.ring
    return used


cdef inline uint8_t* row_of(const Tensor* tensor, Py_ssize_t row) noexcept nogil:
    """The first pixel of a row, past its padding."""
    return tensor.rows + (row & (tensor.ring - 1)) * tensor.pitch + tensor.depth


cdef struct Row:  # what one row of a layer reads and writes
    const uint8_t* sources[3]  # the rows that are not padding
    const uint8_t* skip
    uint8_t* out
    const int8_t* weights
    const int32_t* gains
    const int32_t* biases
    Py_ssize_t count, span  # how many sources, and the bytes that a pixel reads in each
    Layer layer


cdef INLINED convolve_tile(
    const Row* row, const Place* places, Py_ssize_t channel, int pixels, int blocks
) noexcept nogil:
    """Make `blocks` times 16 channels of `pixels` pixels. Both are constants, so sums stay in registers."""
    cdef Block sums[TILE_BLOCKS][TILE_PIXELS]
    cdef Block runs[TILE_BLOCKS][TILE_PIXELS]
    cdef Block steps[TILE_BLOCKS]
    cdef const uint8_t* inputs[TILE_PIXELS]
    cdef Py_ssize_t span = row.span, apart = 16 * row.layer.kernel * span, b, p, y, at, stop
    cdef const int8_t* weights = row.weights + channel * row.layer.kernel * span
    for b in range(blocks):
        for p in range(pixels):
            sums[b][p] = block_fill(0)
    for y in range(row.count):
        for p in range(pixels):
            inputs[p] = row.sources[y] + places[p].source
        at = 0
        while at < span:
            stop = min(at + RUN_BYTES, span)
            for b in range(blocks):
                for p in range(pixels):
                    runs[b][p] = block_begin(sums[b][p])
            while at < stop:
                for b in range(blocks):
                    steps[b] = block_load(weights + b * apart)
                for p in range(pixels):
                    for b in range(blocks):
                        runs[b][p] = block_dot(runs[b][p], inputs[p] + at, steps[b])
                at += 4
                weights += 64
            for b in range(blocks):
                for p in range(pixels):
                    sums[b][p] = block_collect(sums[b][p], runs[b][p])
    for b in range(blocks):
        finish_block(row[0], places, channel + 16 * b, pixels, sums[b])


cdef INLINED finish_block(
    Row row, const Place* places, Py_ssize_t channel, int pixels, Block* sums
) noexcept nogil:
    """Scale the sums of 16 channels, add the skip, and store them."""
    cdef Block gain = block_load(row.gains + channel), bias = block_load(row.biases + channel)
    cdef Block skip_gain = block_fill(row.layer.skip_gain)
    cdef Py_ssize_t p
    for p in range(pixels):
        sums[p] = block_scale(sums[p], gain, bias)
    if row.layer.skip >= 0:
        for p in range(pixels):
            sums[p] = block_scale(block_widen(row.skip + places[p].skip + channel), skip_gain, sums[p])
    if row.layer.head:
        for p in range(pixels):
            block_store(row.out + places[p].made + 4 * channel, sums[p])
    else:
        for p in range(pixels):
            block_activate(row.out + places[p].made + channel, sums[p])


cdef INLINED convolve_pixels(const Row* row, const Place* places, int pixels) noexcept nogil:
    """Make every channel of `pixels` pixels, as many at once as the registers hold."""
    cdef Py_ssize_t channel = 0, left
    while channel < row.layer.channels:
        left = row.layer.channels - channel
        if TILE_BLOCKS >= 3 and left >= 48 and left != 64:
            convolve_tile(row, places, channel, pixels, 3)
            channel += 48
        elif TILE_BLOCKS >= 2 and left >= 32:
            convolve_tile(row, places, channel, pixels, 2)
            channel += 32
        else:
            convolve_tile(row, places, channel, pixels, 1)
            channel += 16


cdef void convolve_row(Flow* flow, Py_ssize_t t, Py_ssize_t y) noexcept nogil:
    """Make one row of tensor `t` from rows that are ready."""
    cdef Layer layer = flow.layers[t - 1]
    cdef const Tensor* source = &flow.tensors[layer.source]
    cdef const Tensor* made = &flow.tensors[t]
    cdef Py_ssize_t top = y * layer.stride - layer.padding, above = max(-top, 0)
    cdef Py_ssize_t k, at = 0, count = flow.strips * made.width
    cdef Row row
    row.layer, row.out, row.span = layer, row_of(made, y), layer.kernel * source.depth
    row.skip = row_of(&flow.tensors[layer.skip], skip_row_for(flow, t, y)) if layer.skip >= 0 else NULL
    row.weights = flow.weights + layer.first_weight + 16 * above * row.span
    row.gains, row.biases = flow.gains + layer.first_channel, flow.biases + layer.first_channel
    row.count = min(layer.kernel, source.height - top) - above
    for k in range(row.count):
        row.sources[k] = row_of(source, top + above + k)
    while count - at > TILE_PIXELS // 2:
        convolve_pixels(&row, made.places + at, TILE_PIXELS)
        at += TILE_PIXELS
    if at < count:
        convolve_pixels(&row, made.places + at, TILE_PIXELS // 2)


cdef inline Py_ssize_t skip_row_for(const Flow* flow, Py_ssize_t t, Py_ssize_t row) noexcept nogil:
    return row >> (flow.tensors[flow.layers[t - 1].skip].width < flow.tensors[t].width)


cdef const uint8_t* pull(Flow* flow, Py_ssize_t t, Py_ssize_t row) noexcept nogil:
    """Make tensor `t` up to `row`, with all that it rests on, and return that row."""
    cdef Tensor* tensor = &flow.tensors[t]
    cdef const Layer* layer
    cdef Py_ssize_t y, strip
    cdef uint8_t* out
    for y in range(tensor.next_row, min(row + 1, tensor.height)):
        out = row_of(tensor, y)
        for strip in range(flow.strips):
            memset(out + (strip * (tensor.width + 2) - 1) * tensor.depth, 0, tensor.depth)
            memset(out + (strip * (tensor.width + 2) + tensor.width) * tensor.depth, 0, tensor.depth)
        if t == 0:
            flow.read_row(flow.source, y, flow, out)
        else:
            layer = &flow.layers[t - 1]
            if layer.skip >= 0:
                pull(flow, layer.skip, skip_row_for(flow, t, y))
            pull(flow, layer.source, y * layer.stride - layer.padding + layer.kernel - 1)
            convolve_row(flow, t, y)
        tensor.next_row = y + 1
    return row_of(tensor, row)


cdef void start_at(Flow* flow, Py_ssize_t row, Py_ssize_t rows) noexcept nogil:
    """Skip the work that no head needs from `row` on, where the picture is `rows` high."""
    cdef Py_ssize_t t
    cdef Tensor* tensors = flow.tensors
    cdef const Layer* layer
    for t in range(flow.count + 1):
        tensors[t].next_row = row * (tensors[t].height // rows)
    for t in range(flow.count, 0, -1):
        layer = &flow.layers[t - 1]
        row = max(tensors[t].next_row * layer.stride - layer.padding, 0)
        tensors[layer.source].next_row = min(tensors[layer.source].next_row, row)
        if layer.skip >= 0:
            row = skip_row_for(flow, t, tensors[t].next_row)
            tensors[layer.skip].next_row = min(tensors[layer.skip].next_row, row)


cdef int open_flow(Flow* flow, object network) except -1:
    """Point a flow at a checked network's arrays, which the caller keeps alive."""
    cdef const int32_t[:, ::1] table = network.table, affine = network.affine
    cdef const int8_t[::1] weights = network.packed
    flow.layers, flow.count, flow.weights = <const Layer*>&table[0, 0], table.shape[0], &weights[0]
    flow.gains, flow.biases = &affine[0, 0], &affine[1, 0]
    return 0


def scratch_bytes(network, Py_ssize_t width, Py_ssize_t strips):
    """The working memory for `strips` inputs that are `width` cells wide."""
    cdef Flow flow
    open_flow(&flow, network)
    return lay_out(&flow, width, 0, strips, NULL)


cdef void read_cells(const void* source, Py_ssize_t row, const Flow* flow, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t line = flow.tensors[0].width * CELL_BYTES, strip
    for strip in range(flow.strips):
        memcpy(
            out + strip * (line + 2 * CELL_BYTES),
            <const uint8_t*>source + (strip * flow.tensors[0].height + row) * line, line,
        )


def run_network(
    network, const uint8_t[:, :, :, ::1] cells, Py_ssize_t strips, uint8_t[::1] scratch,
    int32_t[:, :, :, ::1] out,
):
    """The last layer's output for each of a batch of inputs, `strips` of them at a time."""
    cdef Flow flow
    cdef Py_ssize_t first = 0, row, strip, line = out.shape[2] * out.shape[3] * 4
    cdef const uint8_t* made
    open_flow(&flow, network)
    flow.read_row = read_cells
    with nogil:
        while first < cells.shape[0]:
            lay_out(&flow, cells.shape[2], cells.shape[1], min(strips, cells.shape[0] - first), &scratch[0])
            flow.source = &cells[first, 0, 0, 0]
            for row in range(out.shape[1]):
                made = pull(&flow, flow.count, row)
                for strip in range(flow.strips):
                    memcpy(&out[first + strip, row, 0, 0], made + strip * (line + 8 * out.shape[3]), line)
            first += strips
