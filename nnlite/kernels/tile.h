/* The register tile of the matrix product: a few rows by a few vecs of C = start + A B.
 *
 * Every element is one chain of multiply-adds in the order of k, whatever the tile's shape.
 * That is why any chunking of a stream, and any batch, gives the same bits.
 */
#ifndef NNLITE_TILE_H
#define NNLITE_TILE_H

#include "simd.h"

#ifdef __linux__
#include <unistd.h>
#endif

/* Vecs across a panel of B: 6 rows of them, and one row of B, must fit the registers. */
#if BYTES == 64 || defined(NEON)
#define PANEL 4
#else
#define PANEL 2
#endif

/* The size of the first-level data cache, or the usual size if the system does not tell. */
static inline ptrdiff_t first_cache_bytes(void) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
    const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE);
    if (bytes > 0) return bytes;
#endif
    return 32768;
}

/* Element (i, j) is data[i * row + j * col]. For B, col steps from one panel to the next. */
typedef struct { real *data; ptrdiff_t row, col; } Matrix;

INLINE vec a_element(Matrix A, int i, ptrdiff_t k) { return splat(A.data[i * A.row + k * A.col]); }
INLINE vec b_vec(Matrix B, ptrdiff_t k, int j) {
    return *(vec *)(B.data + k * B.row + j / PANEL * B.col + j % PANEL * LANES);
}

INLINE void fixed_tile(const int rows, const int vecs, ptrdiff_t columns, ptrdiff_t depth,
                       const Matrix *a, const Matrix *b, const Matrix *start, const Matrix *c) {
    const Matrix A = *a, B = *b, S = *start, C = *c;
    const ptrdiff_t last = columns - (vecs - 1) * LANES;
    vec sum[8][8];
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int j = 0; j < vecs; j++) {
            const ptrdiff_t lanes = j == vecs - 1 ? last : LANES;
            sum[i][j] = S.data ? load(S.data + i * S.row + j * LANES, lanes) : splat(0);
        }
    for (ptrdiff_t k = 0; k < depth; k++) {
        vec held[8]; /* the tile's shorter side stays in registers while the longer passes by */
        if (rows < vecs) {
            UNROLL for (int i = 0; i < rows; i++) held[i] = a_element(A, i, k);
            UNROLL for (int j = 0; j < vecs; j++) {
                const vec right = b_vec(B, k, j);
                UNROLL for (int i = 0; i < rows; i++) sum[i][j] = vfma(held[i], right, sum[i][j]);
            }
        } else {
            UNROLL for (int j = 0; j < vecs; j++) held[j] = b_vec(B, k, j);
            UNROLL for (int i = 0; i < rows; i++) {
                const vec left = a_element(A, i, k);
                UNROLL for (int j = 0; j < vecs; j++) sum[i][j] = vfma(left, held[j], sum[i][j]);
            }
        }
    }
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int j = 0; j < vecs; j++)
            store(C.data + i * C.row + j * LANES, j == vecs - 1 ? last : LANES, sum[i][j]);
}

#define SHAPE(r, v) case r * 16 + v: fixed_tile(r, v, columns, depth, a, b, start, c); break;
#define UP_TO_3_ROWS(v) SHAPE(1, v) SHAPE(2, v) SHAPE(3, v)
#define UP_TO_6_ROWS(v) UP_TO_3_ROWS(v) SHAPE(4, v) SHAPE(5, v) SHAPE(6, v)

/* Shapes: up to 6 rows of a panel; 8 rows of half a panel; 3 rows of 4 vecs; one row of 8. */
static void tile(ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth,
                 const Matrix *a, const Matrix *b, const Matrix *start, const Matrix *c) {
    switch (rows * 16 + (columns + LANES - 1) / LANES) {
        UP_TO_6_ROWS(1) UP_TO_6_ROWS(2) SHAPE(8, 1)
        SHAPE(1, 5) SHAPE(1, 6) SHAPE(1, 7) SHAPE(1, 8)
#if PANEL == 4
        UP_TO_6_ROWS(3) UP_TO_6_ROWS(4) SHAPE(8, 2)
#else
        UP_TO_3_ROWS(3) UP_TO_3_ROWS(4)
#endif
    }
}

#endif
