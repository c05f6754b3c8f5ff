/* Sixteen 32-bit sums, one a point, that take two 16-bit products a step. Every path gives the same integers. */
#include <stdint.h>
#include <string.h>

#if defined(FACEDET_AVX2) || defined(FACEDET_AVX512)
#include <immintrin.h>

typedef struct { __m256i low, high; } pair_sums;

static inline pair_sums pairs_zero(void) {
    pair_sums sums = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    return sums;
}

static inline pair_sums pairs_add(pair_sums sums, const int16_t *points, const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    __m256i weights = _mm256_set1_epi32(both);
    const __m256i *lanes = (const __m256i *)points;
    sums.low = _mm256_add_epi32(sums.low, _mm256_madd_epi16(_mm256_loadu_si256(lanes), weights));
    sums.high = _mm256_add_epi32(sums.high, _mm256_madd_epi16(_mm256_loadu_si256(lanes + 1), weights));
    return sums;
}

static inline void pairs_store(int32_t *out, pair_sums sums) {
    _mm256_storeu_si256((__m256i *)out, sums.low);
    _mm256_storeu_si256((__m256i *)out + 1, sums.high);
}

#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>

typedef struct { __m128i quarter[4]; } pair_sums;

static inline pair_sums pairs_zero(void) {
    pair_sums sums;
    for (int i = 0; i < 4; i++) sums.quarter[i] = _mm_setzero_si128();
    return sums;
}

static inline pair_sums pairs_add(pair_sums sums, const int16_t *points, const int16_t *pair) {
    int32_t both;
    memcpy(&both, pair, sizeof both);
    for (int i = 0; i < 4; i++) {
        __m128i products = _mm_madd_epi16(_mm_loadu_si128((const __m128i *)points + i), _mm_set1_epi32(both));
        sums.quarter[i] = _mm_add_epi32(sums.quarter[i], products);
    }
    return sums;
}

static inline void pairs_store(int32_t *out, pair_sums sums) {
    for (int i = 0; i < 4; i++) _mm_storeu_si128((__m128i *)out + i, sums.quarter[i]);
}

#else

typedef struct { int32_t lane[16]; } pair_sums;

static inline pair_sums pairs_zero(void) {
    pair_sums sums = {{0}};
    return sums;
}

static inline pair_sums pairs_add(pair_sums sums, const int16_t *points, const int16_t *pair) {
    for (int i = 0; i < 16; i++) sums.lane[i] += points[2 * i] * pair[0] + points[2 * i + 1] * pair[1];
    return sums;
}

static inline void pairs_store(int32_t *out, pair_sums sums) { memcpy(out, sums.lane, sizeof sums.lane); }

#endif
