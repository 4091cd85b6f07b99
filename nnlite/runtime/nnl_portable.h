/* The primitives in plain C. Each is used unless a variant has defined it already. */
#ifndef NNL_PORTABLE_H
#define NNL_PORTABLE_H

#ifndef NNL_BLOCK_ROWS
#define NNL_BLOCK_ROWS 8 /* the rows that nnl_dot works on together */
#endif

#ifndef NNL_SPARE_WEIGHTS
#define NNL_SPARE_WEIGHTS 0 /* how far nnl_dot may read beyond a matrix */
#endif

#ifndef NNL_TILE
typedef int8_t nnl_weight;
#define NNL_TILE(...) __VA_ARGS__

/* Adds one tile's products. Each value of x is loaded once for eight rows. */
NNL_INLINE void nnl_add_tile(const nnl_weight *tile, const int16_t *x, int32_t *sum) {
    int column, row;
    NNL_UNROLL(2)
    for (column = 0; column < 2; column++) {
        NNL_UNROLL(8)
        for (row = 0; row < NNL_BLOCK_ROWS; row++) sum[row] += *tile++ * (int32_t)x[column];
        NNL_KEEP_ORDER();
    }
}

/* sums (blocks * NNL_BLOCK_ROWS) = weights times x (2 * pairs). Both counts are at least 1. */
NNL_CALLED void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                        int pairs) {
    enum { TILE = 2 * NNL_BLOCK_ROWS, GROUP = 4 }; /* weights in a tile; tiles in a pass */
    const int16_t *groups_end = x + 2 * (pairs - pairs % GROUP), *end = x + 2 * pairs;
    int i;
    for (; blocks > 0; blocks--) {
        int32_t sum[NNL_BLOCK_ROWS] = {0}; /* these stay in registers */
        const int16_t *pair = x;
        for (; pair != groups_end; pair += 2 * GROUP, weights += TILE * GROUP) {
            NNL_UNROLL(4)
            for (i = 0; i < GROUP; i++) nnl_add_tile(weights + TILE * i, pair + 2 * i, sum);
        }
        for (; pair != end; pair += 2, weights += TILE) nnl_add_tile(weights, pair, sum);
        NNL_UNROLL(8)
        for (i = 0; i < NNL_BLOCK_ROWS; i++) *sums++ = sum[i];
    }
}
#endif

#ifndef NNL_LANES
#define NNL_LANES 1
typedef int32_t nnl_lanes;

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return value; }
NNL_INLINE nnl_lanes nnl_load(const int32_t *from) { return *from; }
NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) { return *from; }
NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { *to = v; }
NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) { *to = (int16_t)v; }
NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) { return a < b ? a : b; }
NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) { return a > b ? a : b; }

/* The largest of the lanes, none of which is negative. */
NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) { return v; }

/* middle[index] in the sigmoid's table, for an index from -128 to 127. */
NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
#if defined(__GNUC__) && defined(__thumb2__)
    __asm__("" : "+r"(middle)); /* or GCC works it out afresh from the table's start */
#endif
    return middle[index];
}
#endif

#ifndef NNL_SCALE
/* v * factor / 2^15, rounded down, for a factor within 2^15. It needs no 64-bit product. */
#define NNL_SCALE(v, factor) (((v) >> 15) * (factor) + ((((v) & 0x7FFF) * (factor)) >> 15))
#endif

#ifndef NNL_SATURATE
/* The nearest value from -2^bits to 2^bits - 1, where `bits` is a constant. */
#define NNL_SATURATE(v, bits)                                              \
    nnl_lanes_max(nnl_lanes_min(v, nnl_lanes_of((INT32_C(1) << (bits)) - 1)), \
                  nnl_lanes_of(-(INT32_C(1) << (bits))))
#endif

/* Runs the statement that follows for i at each group of lanes in a loop's pass of NNL_PASS values.
 * With one lane, unrolling it saves most of the loop's own instructions. */
#define NNL_PASS (NNL_LANES > 1 ? NNL_LANES : 8)
#define NNL_ACROSS_PASS(i) NNL_UNROLL(8) for (i = 0; i < NNL_PASS; i += NNL_LANES)

/* max(v, 0). v >> 31 is all ones for a negative v, and zero otherwise. */
NNL_INLINE nnl_lanes nnl_relu(nnl_lanes v) {
    return NNL_LANES > 1 ? nnl_lanes_max(v, nnl_lanes_of(0)) : v & ~(v >> 31);
}

#ifndef NNL_HAS_RESCALE
NNL_INLINE void nnl_rescale_rows(const int32_t *sums, const int16_t *scales, const int32_t *addend,
                                 const nnl_rescaling *how, const int relu, int32_t *y) {
    const int sum_shift = how->sum_shift, addend_shift = how->addend_shift;
    const int32_t *end = y + how->rows;
    int i;
    for (; y != end; sums += NNL_PASS, scales += NNL_PASS, addend += NNL_PASS, y += NNL_PASS) {
        NNL_ACROSS_PASS(i) {
            const nnl_lanes product = (nnl_load(sums + i) >> sum_shift) * nnl_load16(scales + i);
            const nnl_lanes total = product + (nnl_load(addend + i) >> addend_shift);
            nnl_store(y + i, relu ? nnl_relu(total) : total);
        }
    }
}

/* y = (y >> sum_shift) * scales + (addend >> addend_shift). */
NNL_INLINE void nnl_rescale(int32_t *y, const int16_t *scales, const int32_t *addend,
                            const nnl_rescaling *how) {
    nnl_rescale_rows(y, scales, addend, how, 0, y);
}

/* The same, but no less than 0. */
NNL_INLINE void nnl_rescale_relu(int32_t *y, const int16_t *scales, const int32_t *addend,
                                 const nnl_rescaling *how) {
    nnl_rescale_rows(y, scales, addend, how, 1, y);
}
#endif

#endif
