/* The scan of an index. Compilers turn the inner loop into multiply-adds of pairs. */
static void byte_dots(const int8_t *rows, ptrdiff_t count, int width, const int16_t *weights, float scale, float *out) {
    for (ptrdiff_t row = 0; row < count; row++, rows += width) {
        int32_t sum = 0;
        for (int column = 0; column < width; column++) sum += (int16_t)rows[column] * weights[column];
        out[row] = scale * (float)sum;
    }
}
