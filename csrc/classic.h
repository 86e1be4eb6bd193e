/* The 29 features of Cai et al., in the order of kae.features.classic.NAMES. */

#define POWER_FLOOR 1e-14f /* per bin; 15 dB under the rounding noise of 16-bit audio */
#define DECIBELS 4.3429448f
#define VOICING 0.4f      /* least normalised autocorrelation of a pitched frame */
#define LAG_COST 0.06f    /* per e-fold of the lag, so that a period beats its multiples */
#define INHARMONICITY 0.0005f
#define PITCH_STEP 0.015f /* between the values of f0 that are tried */

enum { ENERGY, CROSSINGS, SHARES, BRIGHTNESS = SHARES + KAE_BANDS, BANDWIDTH, CEPSTRA,
       FLUX = CEPSTRA + KAE_CEPSTRA, HARMONICITY = FLUX + KAE_BANDS };

static vec crossing_rate(const spectra *s, int size, vec mean) {
    ivec count = {0};
    for (int i = 1; i < size; i++) count -= (s->work[i] < mean) ^ (s->work[i - 1] < mean);
    return __builtin_convertvector(count, vec) / (float)size;
}

/* Energy and its shares, centroid and spread. Returns the total power. */
static vec describe_shape(const vec *power, int bins, const kae_classic *classic, vec *features) {
    vec total = {0}, moment = {0}, spread = {0};
    for (int k = 0; k < bins; k++) total += power[k], moment += power[k] * (float)k;
    vec centroid = moment / total;
    for (int k = 0; k < bins; k++) spread += power[k] * ((centroid - (float)k) * (centroid - (float)k));
    features[ENERGY] = DECIBELS * vlog(total);
    features[BRIGHTNESS] = centroid * classic->bin_hz;
    features[BANDWIDTH] = vsqrt(spread / total) * classic->bin_hz;
    for (int b = 0; b < KAE_BANDS; b++) {
        vec sum = {0};
        for (int k = classic->share_edges[b]; k < classic->share_edges[b + 1]; k++) sum += power[k];
        features[SHARES + b] = sum / total;
    }
    return total;
}

static void describe_cepstrum(const vec *band, int bands, const float *dct, vec *cepstra) {
    for (int c = 0; c < KAE_CEPSTRA; c++) cepstra[c] = splat(0);
    for (int b = 0; b < bands; b++) {
        vec level = DECIBELS * vlog(vmax(band[b], splat(POWER_FLOOR)));
        for (int c = 0; c < KAE_CEPSTRA; c++) cepstra[c] += level * dct[c * bands + b];
    }
}

/* The unit of the logarithm cancels in the scaling to unit norm. */
static void describe_flux(spectra *s, int bins, const int32_t *edges, vec *flux) {
    vec *level = s->spare, squares = splat(1e-12f);
    for (int k = 0; k < bins; k++) level[k] = vlog(s->power[k]), squares += level[k] * level[k];
    vec norm = vsqrt(squares);
    for (int b = 0; b < KAE_BANDS; b++) {
        vec sum = {0};
        for (int k = edges[b]; k < edges[b + 2]; k++) sum += vabs(level[k + 1] - level[k]);
        flux[b] = sum / (norm * (float)(edges[b + 2] - edges[b]));
    }
}

/* The period in samples, or 0 for an unpitched frame. The autocorrelation is the transform of the power. */
static vec find_period(spectra *s, int size, const kae_classic *classic, const float *log_lags) {
    for (int k = 0; k < size; k++) s->work[k] = s->power[k <= size / 2 ? k : size - k];
    transform(s, size);
    vec *r = s->spare, low[2], high[2], period = {0}, best = splat(-INFINITY);
    for (int lag = 0; lag <= classic->max_lag + 1; lag++) real_bins(s, size, lag, low, high), r[lag] = low[0];
    vec unit = 1.0f / r[0];
    for (int lag = 0; lag <= classic->max_lag + 1; lag++) r[lag] *= unit * classic->lag_gain[lag];
    ivec dipped = {0}; /* ripples on the peak at lag 0 are no period */
    for (int lag = 1; lag <= classic->max_lag; lag++) {
        vec before = r[lag - 1], here = r[lag], after = r[lag + 1];
        dipped |= here < 0;
        if (lag < classic->min_lag) continue;
        vec shift = 0.5f * (after - before) / vmax(2.0f * here - before - after, splat(1e-9f));
        vec height = here + 0.25f * (after - before) * shift;
        vec merit = -vmax(-height, splat(-1)) - LAG_COST * log_lags[lag];
        ivec better = dipped & (here > before) & (here >= after) & (height > VOICING) & (merit > best);
        best = choose(better, merit, best);
        period = choose(better, shift + (float)lag, period);
    }
    return period;
}

/* The weighted energy of the first four harmonics of one lane's spectrum, with f0 in bins. */
static float harmonic_energy(const vec *power, int lane, int bins, float f0) {
    float sum = 0;
    for (int n = 1; n <= 4; n++) {
        float expected = n * f0 * (1 + INHARMONICITY * (n * n - 1));
        int low = (int)(expected - f0 / 2) + 1, high = (int)smaller((int)(expected + f0 / 2), bins - 1);
        if (low > high) continue;
        int peak = low;
        float top = 0;
        for (int k = low; k <= high; k++) {
            peak = power[k][lane] > top ? k : peak;
            top = power[k][lane] > top ? power[k][lane] : top;
        }
        float energy = top, moment = 0, square = 0;
        for (int step = -1; step <= 1; step += 2)
            for (int k = peak + step; k >= low && k <= high && power[k][lane] < power[k - step][lane]; k += step) {
                float distance = (float)(k - peak), value = power[k][lane];
                energy += value, moment += value * distance, square += value * distance * distance;
            }
        float offset = moment / energy, variance = square / energy - offset * offset;
        float centred = 1 - fabsf(peak + offset - expected) / (f0 / 2);
        float sharp = 1 - sqrtf(variance > 0 ? 12 * variance : 0) / f0;
        if (centred > 0 && sharp > 0) sum += energy * centred * sharp;
    }
    return sum;
}

static vec harmonicity(spectra *s, int size, const kae_classic *classic, const float *log_lags, vec total) {
    vec period = find_period(s, size, classic, log_lags), energy = {0};
    for (int lane = 0; lane < LANES; lane++)
        for (int step = -1; step <= 1 && period[lane] >= 1; step++) {
            float tried = harmonic_energy(s->power, lane, size / 2 + 1, size / period[lane] * (1 + step * PITCH_STEP));
            if (tried > energy[lane]) energy[lane] = tried;
        }
    return energy / total;
}

static int classic_features(const kae_signal *signal, const kae_classic *classic, float *out) {
    spectra s;
    float *log_lags = malloc((classic->max_lag + 1) * sizeof(float));
    if (!log_lags || open_spectra(&s, signal)) {
        free(log_lags);
        return KAE_NO_MEMORY;
    }
    for (int lag = 1; lag <= classic->max_lag; lag++) log_lags[lag] = vlog(splat((float)lag))[0];
    int bins = signal->fft_size / 2 + 1;
    for (ptrdiff_t first = 0, frames = frame_count(signal); first < frames; first += LANES) {
        vec features[KAE_FEATURES], mean = load_frames(&s, signal, first);
        features[CROSSINGS] = crossing_rate(&s, signal->window_size, mean);
        analyse_frames(&s, signal, mean, bins, POWER_FLOOR);
        vec total = describe_shape(s.power, bins, classic, features);
        describe_cepstrum(s.band, signal->bands, classic->dct, features + CEPSTRA);
        describe_flux(&s, bins, classic->flux_edges, features + FLUX);
        features[HARMONICITY] = harmonicity(&s, signal->fft_size, classic, log_lags, total);
        store_frames(features, KAE_FEATURES, first, frames, out);
    }
    free(log_lags);
    free(s.memory);
    return KAE_OK;
}
