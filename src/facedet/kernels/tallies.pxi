# Sixteen sums of 16-bit products, for the retina and the cluster distances.

cdef extern from "simd/tallies.h" nogil:
    ctypedef struct tallies:
        pass
    tallies tallies_zero()
    tallies tallies_add_pairs(tallies sums, const int16_t* inputs, const int16_t* weights)
    void tallies_store(tallies sums, int32_t* out)
