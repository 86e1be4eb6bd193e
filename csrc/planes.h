/* The network's inputs: each spectrum in logarithms, over the running level and over its own running mean. */

static int vectors_of(int bands) { return (bands + LANES - 1) / LANES; }

/* Means of fourth roots: one bang does not deafen them, and one pause does not drag them down as logs would.
 * Writes the root of each band's mean over a row's steps, and returns the sum of those means. */
static float row_roots(const float *powers, int steps, int bands, vec *roots) {
    vec totals = {0};
    for (int b = 0; b < bands; b += LANES) {
        vec sum = {0};
        for (int step = 0; step < steps; step++) sum += load_some(powers + step * bands + b, bands - b);
        totals += sum *= 1.0f / steps;
        roots[b / LANES] = vsqrt(vsqrt(sum));
    }
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += totals[lane];
    return total;
}

static void row_planes(const kae_levelling *how, const float *powers, int steps, int bands, const vec *root_sums,
                       float per_row, float gain, float *timbre, float *novelty) {
    float scale = how->log_scale, offset = how->log_offset;
    for (int b = 0; b < bands; b += LANES) {
        vec root = root_sums[b / LANES] * per_row, usual = vlog(root * root * root * root * gain + 1) * scale;
        for (int at = b; at < steps * bands; at += bands) {
            vec level = vlog(load_some(powers + at, bands - b) * gain + 1) * scale;
            store_some(timbre + at, level - offset, bands - b);
            store_some(novelty + at, level - usual, bands - b);
        }
    }
}

static int network_planes(const kae_levelling *how, const float *powers, ptrdiff_t rows, float *quick, float *sharp) {
    int quick_columns = how->steps * how->quick_bands, columns = quick_columns + how->sharp_bands;
    /* A row's vectors: whether it sounds and its level, then the quick bands, then the sharp ones. */
    int first_sharp = 1 + vectors_of(how->quick_bands), width = first_sharp + vectors_of(how->sharp_bands);
    /* Sums over the last 2, 4, 8... rows, each from two sums of half the span. So their rounding is the same wherever
     * audio is cut. The last `span` sums over `span` rows wait in a ring, which begins at row `span` of `rings`. */
    size_t count = (size_t)how->memory * width;
    vec *rings = new_vectors(count), *sums = rings;
    if (!rings) return KAE_NO_MEMORY;
    memset(rings, 0, count * sizeof(vec));
    for (ptrdiff_t row = 0; row < rows; row++, powers += columns) {
        float total = row_roots(powers, how->steps, how->quick_bands, sums + 1);
        row_roots(powers + quick_columns, 1, how->sharp_bands, sums + first_sharp);
        sums[0] = (vec){total > how->silent_power, sqrtf(sqrtf(total))};
        for (int span = 1; span < how->memory; span *= 2) {
            vec *earlier = rings + (span + (row & (span - 1))) * width;
            for (int i = 0; i < width; i++) {
                vec both = sums[i] + earlier[i];
                earlier[i] = sums[i], sums[i] = both;
            }
        }
        float per_row = 1 / fmaxf(sums[0][0], 1), root = sums[0][1] * per_row;
        float gain = 1 / fmaxf(how->floor * root * root * root * root, how->silent_power / 100);
        row_planes(how, powers, how->steps, how->quick_bands, sums + 1, per_row, gain, quick + row * quick_columns,
                   quick + (rows + row) * quick_columns);
        row_planes(how, powers + quick_columns, 1, how->sharp_bands, sums + first_sharp, per_row, gain,
                   sharp + row * how->sharp_bands, sharp + (rows + row) * how->sharp_bands);
    }
    free(rings);
    return KAE_OK;
}
