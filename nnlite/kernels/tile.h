/* The register tile of the matrix product: a few rows by a few vecs of C = start + A B.
 *
 * Every element is one chain of multiply-adds in the order of k, whatever the tile's shape.
 * That is why any chunking of a stream, and any batch, gives the same bits.
 */
#ifndef NNLITE_TILE_H
#define NNLITE_TILE_H

#include "simd.h"

/* Vecs across a panel of B: 6 rows of them, and one row of B, must fit the registers. */
#if BYTES == 64 || defined(NEON)
#define PANEL 4
#else
#define PANEL 2
#endif

/* Element (i, j) is data[i * row + j * col]. For B, col steps from one panel to the next. */
typedef struct { real *data; ptrdiff_t row, col; } Matrix;

INLINE void fixed_tile(const int rows, const int vecs, ptrdiff_t columns, ptrdiff_t depth,
                       const Matrix *a, const Matrix *b, const Matrix *start, const Matrix *c) {
    const Matrix A = *a, B = *b, S = *start, C = *c;
    const ptrdiff_t last = columns - (vecs - 1) * LANES;
    vec sum[8][8];
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int j = 0; j < vecs; j++)
            sum[i][j] = S.data ? load(S.data + i * S.row + j * LANES, j == vecs - 1 ? last : LANES)
                               : splat(0);
    for (ptrdiff_t k = 0; k < depth; k++) {
        vec right[8];
        UNROLL for (int j = 0; j < vecs; j++)
            right[j] = *(vec *)(B.data + k * B.row + j / PANEL * B.col + j % PANEL * LANES);
        UNROLL for (int i = 0; i < rows; i++) {
            vec left = splat(A.data[i * A.row + k * A.col]);
            UNROLL for (int j = 0; j < vecs; j++) sum[i][j] = vfma(left, right[j], sum[i][j]);
        }
    }
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int j = 0; j < vecs; j++)
            store(C.data + i * C.row + j * LANES, j == vecs - 1 ? last : LANES, sum[i][j]);
}

#define SHAPE(r, v) case r * 16 + v: fixed_tile(r, v, columns, depth, a, b, start, c); break;
#define SHAPES(v) SHAPE(1, v) SHAPE(2, v) SHAPE(3, v) SHAPE(4, v) SHAPE(5, v) SHAPE(6, v)

/* Shapes: up to 6 rows of a panel; 8 rows of half a panel; one row of up to 8 vecs. */
static void tile(ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t depth,
                 const Matrix *a, const Matrix *b, const Matrix *start, const Matrix *c) {
    switch (rows * 16 + (columns + LANES - 1) / LANES) {
        SHAPES(1) SHAPES(2) SHAPE(8, 1) SHAPE(1, 5) SHAPE(1, 6) SHAPE(1, 7) SHAPE(1, 8)
#if PANEL == 4
        SHAPES(3) SHAPES(4) SHAPE(8, 2)
#else
        SHAPE(1, 3) SHAPE(1, 4)
#endif
    }
}

#endif
