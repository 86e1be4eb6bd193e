/* The costly parts of a perceptron's training step. At these small sizes a BLAS spends much of its time in packing. */

enum { PRODUCT_ROWS = 6, PANEL_VECTORS = LANES == 16 ? 4 : 2, PANEL = PANEL_VECTORS * LANES }; /* fill the registers */

/* Copies `count` columns from `first` on into panel[row][PANEL_VECTORS]. Spare lanes are 0. */
static void load_panel(vec *panel, const kae_matrix *matrix, ptrdiff_t first, int count) {
    if (count < PANEL) memset(panel, 0, matrix->rows * PANEL * sizeof(float));
    for (ptrdiff_t row = 0; row < matrix->rows; row++) {
        const float *from = matrix->values + row * matrix->row_step + first * matrix->column_step;
        float *to = (float *)(panel + row * PANEL_VECTORS);
        if (matrix->column_step == 1 && count == PANEL) memcpy(to, from, PANEL * sizeof(float));
        else
            for (int column = 0; column < count; column++) to[column] = from[column * matrix->column_step];
    }
}

static int multiply(const kae_matrix *left, const kae_matrix *right, const float *biases, float *out) {
    vec *panel = new_vectors(right->rows * PANEL_VECTORS);
    if (!panel) return KAE_NO_MEMORY;
    for (ptrdiff_t first = 0; first < right->columns; first += PANEL) {
        int count = (int)smaller(PANEL, right->columns - first);
        vec start[PANEL_VECTORS] = {{0}};
        if (biases) memcpy(start, biases + first, count * sizeof(float));
        load_panel(panel, right, first, count);
        for (ptrdiff_t top = 0; top < left->rows; top += PRODUCT_ROWS) {
            const float *row[PRODUCT_ROWS]; /* past the end, the last one repeats */
            vec sum[PRODUCT_ROWS][PANEL_VECTORS];
#pragma GCC unroll 6
            for (int r = 0; r < PRODUCT_ROWS; r++) {
                row[r] = left->values + smaller(top + r, left->rows - 1) * left->row_step;
#pragma GCC unroll 4
                for (int v = 0; v < PANEL_VECTORS; v++) sum[r][v] = start[v];
            }
            for (ptrdiff_t k = 0, at = 0; k < right->rows; k++, at += left->column_step)
#pragma GCC unroll 6
                for (int r = 0; r < PRODUCT_ROWS; r++)
#pragma GCC unroll 4
                    for (int v = 0; v < PANEL_VECTORS; v++) sum[r][v] += panel[k * PANEL_VECTORS + v] * row[r][at];
#pragma GCC unroll 6
            for (int r = 0; r < PRODUCT_ROWS; r++) {
                float *to = out + smaller(top + r, left->rows - 1) * right->columns + first;
#pragma GCC unroll 4
                for (int v = 0; v < PANEL_VECTORS; v++)
                    if (v * LANES < count) store_some(to + v * LANES, sum[r][v], count - v * LANES);
            }
        }
    }
    free(panel);
    return KAE_OK;
}

/* For finite values. Moving the exponent by a product also serves the subnormal ones. */
INLINE float from_half(uint16_t half) {
    union {
        uint32_t bits;
        float value;
    } wide = {(uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7FFF) << 13};
    return wide.value * 0x1p112f;
}

static void noisy_rows(const uint16_t *halves, ptrdiff_t width, const int32_t *chosen, ptrdiff_t count,
                       const float *mean, const float *scale, const float *noise, float *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++, noise += width, out += width) {
        const uint16_t *row = halves + chosen[i] * width, *later = halves + chosen[smaller(i + 2, count - 1)] * width;
        for (ptrdiff_t at = 0; at < width; at += 32) __builtin_prefetch(later + at);
        for (ptrdiff_t at = 0; at < width; at++) out[at] = (from_half(row[at]) - mean[at]) * scale[at] + noise[at];
    }
}

static void adamw_step(const kae_adamw *how, const float *slopes, ptrdiff_t count, float *means, float *squares,
                       float *weights) {
    const kae_adamw own = *how;
#pragma omp simd
    for (ptrdiff_t i = 0; i < count; i++) {
        /* The tiny terms keep the moments of a unit that never fires from becoming subnormal, which is slow. */
        means[i] += (1 - own.momentum) * (slopes[i] + 1e-24f - means[i]);
        squares[i] += (1 - own.square_momentum) * (slopes[i] * slopes[i] + 1e-16f - squares[i]);
        weights[i] = weights[i] * own.kept - own.pace * means[i] / sqrtf(squares[i]);
    }
}
