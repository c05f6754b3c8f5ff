/* Plain C: the definition of each primitive. */
#define TILE_PIXELS 4
#define EACH_LANE for (int i = 0; i < 16; i++)
typedef union { int32_t sums[16]; int16_t halves[32]; uint16_t pairs[32]; } Lanes;

static inline Lanes lanes_load(const void *p) { Lanes r; memcpy(&r, p, 64); return r; }
static inline Lanes lanes_fill(int32_t n) { Lanes r; EACH_LANE r.sums[i] = n; return r; }
static inline Lanes lanes_widen(const uint8_t *p) { Lanes r; EACH_LANE r.sums[i] = p[i]; return r; }
static inline void lanes_store(void *p, Lanes x) { memcpy(p, &x, 64); }

/* Two 16-bit sums a channel, as in AVX2: every baseline vector unit can multiply those. */
static inline Lanes lanes_dot(Lanes run, const uint8_t *a, Lanes w) {
    Lanes x = lanes_fill(load_four(a));
    for (int i = 0; i < 32; i++)
        run.halves[i] += (int8_t)w.pairs[i] * (x.pairs[i] & 255) + (w.halves[i] >> 8) * (x.pairs[i] >> 8);
    return run;
}
static inline Lanes lanes_collect(Lanes sums, Lanes run) {
    EACH_LANE sums.sums[i] += run.halves[2 * i] + run.halves[2 * i + 1];
    return sums;
}
static inline Lanes lanes_scale(Lanes x, Lanes gain, Lanes add) {
    EACH_LANE add.sums[i] += x.sums[i] * gain.sums[i];
    return add;
}
static inline void lanes_activate(uint8_t *p, Lanes x) {
    EACH_LANE p[i] = x.sums[i] < 0 ? 0 : x.sums[i] >> 16 > 127 ? 127 : (uint8_t)(x.sums[i] >> 16);
}
