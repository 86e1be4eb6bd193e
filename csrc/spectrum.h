/* Power spectra. Each lane holds one frame, so a frame's result does not depend on its neighbours in the block. */

#define MAX_SAMPLE 1e6f /* keeps squares of squares finite */

typedef struct {
    vec *memory;
    vec *work;  /* [fft_size]: samples, and after the transform complex pairs in bit-reversed order */
    vec *spare; /* [fft_size / 2 + 1] */
    vec *power; /* [fft_size / 2 + 1] */
    vec *band;  /* [bands] */
    float *cosine, *sine; /* [fft_size] */
    int32_t *place;       /* [fft_size / 2 + 1]: of each complex pair in `work` */
    int32_t *filter_span; /* [bands][2]: the bins in which each filter is not zero */
    int used_bins;        /* up to the highest of those */
} spectra;

static int open_spectra(spectra *s, const kae_signal *signal) {
    int size = signal->fft_size, half = size / 2, bins = half + 1, bands = signal->bands;
    s->memory = new_vectors((size_t)size + 2 * bins + bands + (2 * size + bins + 2 * bands) / LANES + 1);
    if (!s->memory) return KAE_NO_MEMORY;
    s->work = s->memory;
    s->power = s->work + size;
    s->spare = s->power + bins;
    s->band = s->spare + bins;
    s->cosine = (float *)(s->band + bands);
    s->sine = s->cosine + size;
    s->place = (int32_t *)(s->sine + size);
    s->filter_span = s->place + bins;
    double re = 1, im = 0, turn_re = cos(2 * M_PI / size), turn_im = -sin(2 * M_PI / size);
    for (int k = 0; k < size; k++) {
        s->cosine[k] = (float)re, s->sine[k] = (float)im;
        double turned = re * turn_re - im * turn_im;
        im = re * turn_im + im * turn_re, re = turned;
    }
    s->place[0] = s->place[half] = s->used_bins = 0;
    for (int k = 1; k < half; k++) s->place[k] = s->place[k / 2] / 2 + k % 2 * half;
    for (int b = 0; b < bands; b++) {
        const float *filter = signal->filters + (size_t)b * bins;
        int low = 0, high = bins;
        while (low < high && filter[low] == 0) low++;
        while (low < high && filter[high - 1] == 0) high--;
        s->filter_span[2 * b] = low;
        s->filter_span[2 * b + 1] = high;
        if (low < high && high > s->used_bins) s->used_bins = high;
    }
    return KAE_OK;
}

static ptrdiff_t frame_count(const kae_signal *signal) { return (signal->length + signal->hop - 1) / signal->hop; }

static ptrdiff_t mirrored(ptrdiff_t index, ptrdiff_t length) {
    index = index < 0 ? -1 - index : index;
    if (index >= 2 * length) index %= 2 * length;
    return index < length ? index : 2 * length - 1 - index;
}

static void load_mirrored(const kae_signal *signal, ptrdiff_t start, vec block[LANES]) {
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < LANES; i++)
            block[lane][i] = signal->samples[mirrored(start + (ptrdiff_t)lane * signal->hop + i, signal->length)];
}

/* Fills s->work with the frames from `first` on, and returns their means. The signal is mirrored at its ends. */
static vec load_frames(spectra *s, const kae_signal *signal, ptrdiff_t first) {
    int size = signal->window_size;
    ptrdiff_t hop = signal->hop, start = first * hop - (size - hop) / 2;
    vec sums[4] = {{0}}, *work = s->work;
    for (int i = 0; i < size; i += LANES) {
        vec block[LANES], edge[LANES];
        int is_inside = start + i >= 0 && start + i + (LANES - 1) * hop + LANES <= signal->length;
        if (!is_inside) load_mirrored(signal, start + i, edge);
        const float *from = is_inside ? signal->samples + start + i : (float *)edge;
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++) block[lane] = load(from + lane * (is_inside ? hop : LANES));
        transpose(block);
#pragma GCC unroll 16
        for (int j = 0; j < LANES; j++)
            sums[j % 4] += work[i + j] = choose(vabs(block[j]) < (i + j < size ? MAX_SAMPLE : 0), block[j], splat(0));
    }
    return (sums[0] + sums[1] + sums[2] + sums[3]) / (float)size;
}

INLINE void store_turned(const float *cosine, const float *sine, int turn, vec re, vec im, vec *to) {
    int is_plain = __builtin_constant_p(turn) && turn == 0;
    to[0] = is_plain ? re : re * cosine[turn] - im * sine[turn];
    to[1] = is_plain ? im : re * sine[turn] + im * cosine[turn];
}

/* Two halvings in frequency at once, of the four complex pairs that lie `gap` vectors apart. */
INLINE void butterfly(const float *cosine, const float *sine, vec *a, int gap, int turn) {
    vec *b = a + gap, *c = b + gap, *d = c + gap;
    vec pr = a[0] + c[0], pi = a[1] + c[1], qr = a[0] - c[0], qi = a[1] - c[1];
    vec ur = b[0] + d[0], ui = b[1] + d[1], vr = b[1] - d[1], vi = d[0] - b[0];
    a[0] = pr + ur, a[1] = pi + ui;
    store_turned(cosine, sine, 2 * turn, pr - ur, pi - ui, b);
    store_turned(cosine, sine, turn, qr + vr, qi + vi, c);
    store_turned(cosine, sine, 3 * turn, qr - vr, qi - vi, d);
}

/* Of the complex pairs in `count` vectors. It goes depth first, so that the short transforms stay in the cache. */
static void transform_part(const float *restrict cosine, const float *restrict sine, vec *restrict z, int count,
                           int stride) {
    if (count > 32) {
        for (int j = 0; j < count / 8; j++) butterfly(cosine, sine, z + 2 * j, count / 4, j * stride);
        for (int at = 0; at < count; at += count / 4) transform_part(cosine, sine, z + at, count / 4, 4 * stride);
    } else if (count == 32) {
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) butterfly(cosine, sine, z + 2 * j, 8, j * stride);
#pragma GCC unroll 4
        for (int at = 0; at < 32; at += 8) butterfly(cosine, sine, z + at, 2, 0);
    } else {
        butterfly(cosine, sine, z, 4, 0);
        butterfly(cosine, sine, z + 2, 4, stride);
#pragma GCC unroll 4
        for (vec *a = z; a < z + 16; a += 4) {
            vec re = a[2], im = a[3];
            a[2] = a[0] - re, a[3] = a[1] - im, a[0] += re, a[1] += im;
        }
    }
}

/* Transforms the real signal in s->work as a complex one of half the length. */
static void transform(spectra *s, int size) { transform_part(s->cosine, s->sine, s->work, size, 2); }

/* Bins k and size / 2 - k of the real signal, doubled, from the half-length transform. The second is conjugated. */
INLINE void real_bins(const spectra *s, int size, int k, vec low[2], vec high[2]) {
    const vec *a = s->work + s->place[k], *b = s->work + s->place[size / 2 - k];
    vec even_re = a[0] + b[0], even_im = a[1] - b[1], odd[2];
    store_turned(s->cosine, s->sine, k, a[1] + b[1], b[0] - a[0], odd);
    low[0] = even_re + odd[0], low[1] = even_im + odd[1];
    high[0] = even_re - odd[0], high[1] = even_im - odd[1];
}

/* From the loaded frames to s->band, and to at least the first `bins` of s->power. */
static void analyse_frames(spectra *shared, const kae_signal *signal, vec mean, int bins, float power_floor) {
    spectra own = *shared, *s = &own; /* a copy, which the compiler knows that no store changes */
    int size = signal->fft_size, half = size / 2, window_size = signal->window_size;
    const float *window = signal->window;
    for (int i = 0; i < window_size; i++) s->work[i] = (s->work[i] - mean) * (0.5f * window[i]);
    for (int i = window_size; i < size; i++) s->work[i] = splat(0);
    transform(s, size);
    for (int k = 0; k < smaller(bins, half / 2 + 1); k++) {
        vec low[2], high[2];
        real_bins(s, size, k, low, high);
        s->power[k] = low[0] * low[0] + low[1] * low[1] + power_floor;
        if (half - k < bins) s->power[half - k] = high[0] * high[0] + high[1] * high[1] + power_floor;
    }
    for (int b = 0; b < signal->bands; b++) {
        const float *filter = signal->filters + (size_t)b * (half + 1);
        vec sum = {0};
        for (int k = s->filter_span[2 * b]; k < s->filter_span[2 * b + 1]; k++) sum += s->power[k] * filter[k];
        s->band[b] = sum;
    }
}

static void store_frames(const vec *values, int width, ptrdiff_t first, ptrdiff_t frames, float *out) {
    for (int i = 0; i < width; i += LANES) {
        vec block[LANES];
#pragma GCC unroll 16
        for (int j = 0; j < LANES; j++) block[j] = values[smaller(i + j, width - 1)];
        transpose(block);
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++)
            if (first + lane < frames) store_some(out + (first + lane) * width + i, block[lane], width - i);
    }
}

static int band_powers(const kae_signal *signal, float *out) {
    spectra s;
    if (open_spectra(&s, signal)) return KAE_NO_MEMORY;
    for (ptrdiff_t first = 0, frames = frame_count(signal); first < frames; first += LANES) {
        analyse_frames(&s, signal, load_frames(&s, signal, first), s.used_bins, 0);
        store_frames(s.band, signal->bands, first, frames, out);
    }
    free(s.memory);
    return KAE_OK;
}
