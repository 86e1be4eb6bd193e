/* Whether the channels of a recording have nearly one waveform. */

typedef struct {
    float first, other, both; /* sums of squares, and of products */
} products;

static float mean_of(const float *samples, int count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++) sum += samples[i];
    return sum / (float)count;
}

/* Of the samples less their means or, for the treble, less their forerunners. */
INLINE products products_of(const float *first, const float *other, int count, const int treble) {
    float first_mean = treble ? 0 : mean_of(first, count), other_mean = treble ? 0 : mean_of(other, count);
    float firsts = 0, others = 0, both = 0;
#pragma omp simd reduction(+ : firsts, others, both)
    for (int i = treble; i < count; i++) {
        float a = first[i] - (treble ? first[i - 1] : first_mean), b = other[i] - (treble ? other[i - 1] : other_mean);
        firsts += a * a, others += b * b, both += a * b;
    }
    return (products){firsts, others, both};
}

static int agree(products sums, float correlation) {
    return sums.both > correlation * sqrtf(sums.first) * sqrtf(sums.other);
}

static int is_silent(const float *samples, int channels, ptrdiff_t stride, int count) {
    for (int channel = 0; channel < channels; channel++)
        for (int i = 0; i < count; i++)
            if (samples[channel * stride + i] != 0) return 0;
    return 1;
}

static int is_narrow(const float *samples, int channels, ptrdiff_t stride, int count, float correlation,
                     float least_share) {
    if (is_silent(samples, channels, stride, count)) return 1;
    float weakest = INFINITY, strongest = 0;
    for (int channel = 1; channel < channels; channel++) {
        const float *other = samples + channel * stride;
        products all = products_of(samples, other, count, 0);
        if (!agree(all, correlation) || !agree(products_of(samples, other, count, 1), correlation)) return 0;
        weakest = fminf(weakest, fminf(all.first, all.other));
        strongest = fmaxf(strongest, fmaxf(all.first, all.other));
    }
    return weakest > least_share * strongest;
}
