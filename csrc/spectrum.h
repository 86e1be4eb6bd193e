/* Power spectra. Each lane holds one frame, so a frame's result does not depend on its neighbours in the block. */

#define MAX_SAMPLE 1e6f /* keeps squares of squares finite */

typedef struct {
    vec *memory;
    vec *work;  /* [fft_size]: samples at their `place`, and after the transform complex pairs */
    vec *spare; /* [fft_size / 2 + 1] */
    vec *power; /* [fft_size / 2 + 1] */
    vec *band;  /* [bands] */
    float *cosine, *sine; /* [fft_size / 2 + 1] */
    int32_t *place;       /* [fft_size]: pairs of samples in bit-reversed order */
    int32_t *filter_span; /* [bands][2]: the bins in which each filter is not zero */
} spectra;

static int open_spectra(spectra *s, const kae_signal *signal) {
    int size = signal->fft_size, half = size / 2, bins = half + 1, bands = signal->bands;
    s->memory = new_vectors((size_t)size + 2 * bins + bands + (4 * bins + 2 * bands) / LANES + 1);
    if (!s->memory) return KAE_NO_MEMORY;
    s->work = s->memory;
    s->power = s->work + size;
    s->spare = s->power + bins;
    s->band = s->spare + bins;
    s->cosine = (float *)(s->band + bands);
    s->sine = s->cosine + bins;
    s->place = (int32_t *)(s->sine + bins);
    s->filter_span = s->place + size;
    double re = 1, im = 0, turn_re = cos(2 * M_PI / size), turn_im = -sin(2 * M_PI / size);
    for (int k = 0; k < bins; k++) {
        s->cosine[k] = (float)re, s->sine[k] = (float)im;
        double turned = re * turn_re - im * turn_im;
        im = re * turn_im + im * turn_re, re = turned;
    }
    s->place[0] = 0;
    for (int i = 1; i < size; i++) s->place[i] = i % 2 ? s->place[i - 1] + 1 : s->place[i / 4 * 2] / 2 + i / 2 % 2 * half;
    for (int b = 0; b < bands; b++) {
        const float *filter = signal->filters + (size_t)b * bins;
        int low = 0, high = bins;
        while (low < high && filter[low] == 0) low++;
        while (low < high && filter[high - 1] == 0) high--;
        s->filter_span[2 * b] = low;
        s->filter_span[2 * b + 1] = high;
    }
    return KAE_OK;
}

static ptrdiff_t frame_count(const kae_signal *signal) { return (signal->length + signal->hop - 1) / signal->hop; }

static ptrdiff_t mirrored(ptrdiff_t index, ptrdiff_t length) {
    index = index < 0 ? -1 - index : index;
    if (index >= 2 * length) index %= 2 * length;
    return index < length ? index : 2 * length - 1 - index;
}

static void copy_mirrored(const kae_signal *signal, ptrdiff_t start, float *out) {
    for (int i = 0; i < LANES; i++) out[i] = signal->samples[mirrored(start + i, signal->length)];
}

INLINE vec load_mirrored(const kae_signal *signal, ptrdiff_t start) {
    if (__builtin_expect(start >= 0 && start + LANES <= signal->length, 1)) return load(signal->samples + start);
    float edge[LANES];
    copy_mirrored(signal, start, edge);
    return load(edge);
}

/* Fills s->work with the frames from `first` on, and returns their means. The signal is mirrored at its ends. */
static vec load_frames(spectra *s, const kae_signal *signal, ptrdiff_t first) {
    int size = signal->window_size;
    ptrdiff_t hop = signal->hop, start = first * hop - (size - hop) / 2;
    vec sum = {0};
    for (int i = 0; i < size; i += LANES) {
        vec block[LANES];
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++) block[lane] = load_mirrored(signal, start + lane * hop + i);
        transpose(block);
#pragma GCC unroll 16
        for (int j = 0; j < LANES; j++)
            if (i + j < size) sum += s->work[s->place[i + j]] = choose(vabs(block[j]) < MAX_SAMPLE, block[j], splat(0));
    }
    return sum / (float)size;
}

/* Transforms the real signal in s->work as a complex one of half the length, two radix-2 passes at a time. */
static void transform(spectra *s, int size) {
    int half = size / 2, span = 1;
    vec *z = s->work;
    if (__builtin_ctz(half) % 2) {
        for (vec *a = z; a < z + size; a += 4) {
            vec re = a[2], im = a[3];
            a[2] = a[0] - re, a[3] = a[1] - im, a[0] += re, a[1] += im;
        }
        span = 2;
    }
    for (; span < half; span *= 4) {
        int stride = half / (2 * span);
        for (int start = 0; start < half; start += 4 * span)
            for (int j = 0; j < span; j++) {
                vec *a = z + 2 * (start + j), *b = a + 2 * span, *c = b + 2 * span, *d = c + 2 * span;
                float c1 = s->cosine[2 * j * stride], s1 = s->sine[2 * j * stride];
                float c2 = s->cosine[j * stride], s2 = s->sine[j * stride];
                vec br = b[0] * c1 - b[1] * s1, bi = b[0] * s1 + b[1] * c1;
                vec dr = d[0] * c1 - d[1] * s1, di = d[0] * s1 + d[1] * c1;
                vec pr = a[0] + br, pi = a[1] + bi, qr = a[0] - br, qi = a[1] - bi;
                vec ur = c[0] + dr, ui = c[1] + di, vr = c[0] - dr, vi = c[1] - di;
                vec xr = ur * c2 - ui * s2, xi = ur * s2 + ui * c2;
                vec yr = vr * s2 + vi * c2, yi = vi * s2 - vr * c2;
                a[0] = pr + xr, a[1] = pi + xi, c[0] = pr - xr, c[1] = pi - xi;
                b[0] = qr + yr, b[1] = qi + yi, d[0] = qr - yr, d[1] = qi - yi;
            }
    }
}

/* Bin k of the real signal, from the half-length transform. */
INLINE void real_bin(const spectra *s, int size, int k, vec *re, vec *im) {
    int wrap = size / 2 - 1;
    const vec *a = s->work + 2 * (k & wrap), *b = s->work + 2 * ((size / 2 - k) & wrap);
    vec odd_re = a[1] + b[1], odd_im = b[0] - a[0];
    *re = 0.5f * (a[0] + b[0] + odd_re * s->cosine[k] - odd_im * s->sine[k]);
    *im = 0.5f * (a[1] - b[1] + odd_re * s->sine[k] + odd_im * s->cosine[k]);
}

/* From the loaded frames to s->power and s->band. */
static void analyse_frames(spectra *s, const kae_signal *signal, vec mean, float power_floor) {
    int size = signal->fft_size, bins = size / 2 + 1;
    for (int i = 0; i < signal->window_size; i++) s->work[s->place[i]] = (s->work[s->place[i]] - mean) * signal->window[i];
    for (int i = signal->window_size; i < size; i++) s->work[s->place[i]] = splat(0);
    transform(s, size);
    for (int k = 0; k < bins; k++) {
        vec re, im;
        real_bin(s, size, k, &re, &im);
        s->power[k] = re * re + im * im + power_floor;
    }
    for (int b = 0; b < signal->bands; b++) {
        const float *filter = signal->filters + (size_t)b * bins;
        vec sum = {0};
        for (int k = s->filter_span[2 * b]; k < s->filter_span[2 * b + 1]; k++) sum += s->power[k] * filter[k];
        s->band[b] = sum;
    }
}

static void store_frames(const vec *values, int width, ptrdiff_t first, ptrdiff_t frames, float *out) {
    for (int lane = 0; lane < smaller(LANES, frames - first); lane++)
        for (int i = 0; i < width; i++) out[(first + lane) * width + i] = values[i][lane];
}

static int band_powers(const kae_signal *signal, float *out) {
    spectra s;
    if (open_spectra(&s, signal)) return KAE_NO_MEMORY;
    for (ptrdiff_t first = 0, frames = frame_count(signal); first < frames; first += LANES) {
        analyse_frames(&s, signal, load_frames(&s, signal, first), 0);
        store_frames(s.band, signal->bands, first, frames, out);
    }
    free(s.memory);
    return KAE_OK;
}
