/* AVX-512 with VNNI. */
#include <immintrin.h>
#define TILE_PIXELS 10
typedef struct { __m512i all; } Lanes;

static inline Lanes lanes_of(__m512i all) { Lanes r = {all}; return r; }
static inline Lanes lanes_load(const void *p) { return lanes_of(_mm512_loadu_si512(p)); }
static inline Lanes lanes_fill(int32_t n) { return lanes_of(_mm512_set1_epi32(n)); }
static inline Lanes lanes_widen(const uint8_t *p) {
    return lanes_of(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)p)));
}
static inline void lanes_store(void *p, Lanes x) { _mm512_storeu_si512(p, x.all); }
static inline Lanes lanes_dot(Lanes run, const uint8_t *a, Lanes w) {
    return lanes_of(_mm512_dpbusd_epi32(run.all, _mm512_set1_epi32(load_four(a)), w.all));
}
static inline Lanes lanes_collect(Lanes sums, Lanes run) { return lanes_of(_mm512_add_epi32(sums.all, run.all)); }
static inline Lanes lanes_scale(Lanes x, Lanes gain, Lanes add) {
    return lanes_of(_mm512_add_epi32(add.all, _mm512_mullo_epi32(x.all, gain.all)));
}
static inline void lanes_activate(uint8_t *p, Lanes x) {
    __m128i bytes = _mm512_cvtsepi32_epi8(_mm512_srai_epi32(x.all, 16));
    _mm_storeu_si128((__m128i *)p, _mm_max_epi8(bytes, _mm_setzero_si128()));
}
