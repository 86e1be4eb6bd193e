#include <math.h>
#include <stdlib.h>

#include "kernels.h"

/* Floors that keep a left-to-right model from losing every path to underflow on one freak frame. */
#define LEAST_LOG_EMISSION -230.0
#define LEAST_BETA 1e-150

static double normalise(double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    double unit = 1 / sum;
    for (int i = 0; i < count; i++) values[i] *= unit;
    return sum;
}

int kae_forward_backward(const float *scores, ptrdiff_t frames, int states, const double *initial,
                         const double *transitions, float *posteriors, double *counts, double *log_likelihood) {
    double *alpha = malloc((2 * (size_t)frames + 2) * states * sizeof(double));
    if (!alpha) return KAE_NO_MEMORY;
    double *emission = alpha + frames * states, *beta = emission + frames * states, *ahead = beta + states;

    for (ptrdiff_t t = 0; t < frames; t++) {
        const float *score = scores + t * states;
        double *now = alpha + t * states, *emits = emission + t * states, top = score[0];
        for (int j = 1; j < states; j++) top = score[j] > top ? score[j] : top;
        for (int j = 0; j < states; j++) now[j] = t ? 0 : initial[j];
        for (int i = 0; t && i < states; i++)
            for (int j = 0; j < states; j++) now[j] += now[i - states] * transitions[i * states + j];
        for (int j = 0; j < states; j++)
            now[j] *= emits[j] = exp(score[j] - top > LEAST_LOG_EMISSION ? score[j] - top : LEAST_LOG_EMISSION);
        *log_likelihood += top + log(normalise(now, states));
    }

    for (ptrdiff_t t = frames - 1; t >= 0; t--) {
        const double *now = alpha + t * states;
        int last = t == frames - 1;
        double sum = 0;
        for (int i = 0; i < states; i++) {
            beta[i] = last;
            for (int j = 0; !last && j < states; j++) beta[i] += transitions[i * states + j] * ahead[j];
            sum += now[i] * beta[i];
        }
        for (int i = 0; i < states; i++) {
            double share = now[i] / sum;
            posteriors[t * states + i] = (float)(share * beta[i]);
            for (int j = 0; !last && j < states; j++)
                counts[i * states + j] += share * transitions[i * states + j] * ahead[j];
        }
        normalise(beta, states);
        for (int j = 0; j < states; j++) ahead[j] = emission[t * states + j] * (beta[j] + LEAST_BETA);
    }
    free(alpha);
    return KAE_OK;
}
